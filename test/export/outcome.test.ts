import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, vi } from 'vitest';
import { accountOf } from '../../src/export/account.ts';
import { judge } from '../../src/export/outcome.ts';
import { overviewOf } from '../../src/export/overview.ts';
import { Tally } from '../../src/export/tally.ts';
import { standingPath, writeStanding } from '../../src/store/standing.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { madeUpSession, openDesk, scratchDir, withFields } from '../rig/index.ts';

const record = (phase, more = {}) => ({ phase, reason: 'why', since: 'then', writtenAt: 'last', ...more });
const ends = (end, text = '') => ({ end, text, at: 'at', branch: 'HEAD' });
const TODO = { openTodos: 1, summary: 'one' };

it.each([
  ['working', record('working'), ends('mid-turn'), 'working', 'why'],
  ['working', record('stuck'), ends('mid-turn'), 'stuck', 'why'],
  ['working', record('stuck', { isFinal: true }), ends('mid-turn'), 'working', 'Waiting for the model.'],
  ['working', record('working', { reason: '' }), ends('mid-turn', 'Bash make'), 'working', 'Running Bash make'],
  ['stalled', record('working'), ends('error', '529'), 'working', 'why'],
  ['needs-you', record('waiting'), ends('mid-turn'), 'waiting', 'why'],
  ['needs-you', undefined, ends('mid-turn'), 'waiting', 'A dialog is open.'],
  ['idle', record('idle'), ends('reply', 'All\ndone.'), 'finished', 'All done.'],
  ['ended', record('waiting'), ends('mid-turn'), 'cut-off', 'Died while why'],
  ['ended', record('working'), ends('reply', 'Next I will'), 'cut-off', 'Died while why'],
  ['ended', record('failed'), ends('mid-turn'), 'failed', 'why'],
  ['ended', record('stopped'), ends('mid-turn'), 'unfinished', 'why'],
  ['ended', record('idle'), ends('mid-turn'), 'unfinished', 'Its last turn ended without a reply.'],
  ['ended', undefined, ends('mid-turn'), 'cut-off', 'The transcript ends in mid-turn.'],
  ['ended', undefined, ends('error', 'No credit'), 'failed', 'No credit'],
  ['ended', undefined, ends('interruption'), 'unfinished', 'You interrupted it.'],
])('judges a run that is %s, with the record %j and the end %j', (state, record, lastTurn, outcome, reason) => {
  const workLeft = { openTodos: 0 };
  expect(judge({ state, record, lastTurn, workLeft })).toMatchObject({ outcome, reason, branch: null });
});

it('does not pass a stop with open to-dos off as finished, and quotes the end of a long reply', () => {
  const lastTurn = ends('reply', `${'word '.repeat(500)}Shall I go on?`);
  expect(judge({ state: 'ended', lastTurn, workLeft: TODO })).toMatchObject({
    outcome: 'unfinished',
    reason: expect.stringMatching(/^….{150,}Shall I go on\?$/),
    openTodos: 1,
  });
});

async function sessionWith(lines) {
  const session = madeUpSession({ cwd: scratchDir() });
  session.append(...lines(session.talk));
  await backUp(session.folder, session.path);
  return { ...session, show: async () => (await accountOf([session.folder])).account };
}
const rowsOf = (account) =>
  Object.fromEntries(overviewOf(account, { when: String, most: 9 }).map(({ label, lines }) => [label, lines]));
const failure = (talk, id) =>
  talk.user([{ type: 'tool_result', tool_use_id: id, content: 'Exit code 1', is_error: true }]);

describe('show', () => {
  it('calls a command cut off only if it had started', async () => {
    const { folder, show } = await sessionWith((talk) => [
      talk.user('go'),
      talk.call('a', 'Bash', { command: './first' }),
      talk.call('b', 'Bash', { command: './second' }),
    ]);
    const fates = async () => {
      const rows = rowsOf(await show());
      return [rows['Cut off'], rows['Never ran'], rows['No result']];
    };
    expect(await fates()).toEqual([undefined, undefined, ['Bash ./first', 'Bash ./second']]);
    await writeStanding(folder, record('working'));
    expect(await fates()).toEqual([['Bash ./first'], undefined, ['Bash ./second']]);
    await writeStanding(folder, record('waiting', { unapprovedCall: 'Bash ./first' }));
    expect(await fates()).toEqual([undefined, ['Bash ./first'], ['Bash ./second']]);
  });

  it('says of a failed command that the same one passed later', async () => {
    const { show } = await sessionWith((talk) => [
      talk.user('go'),
      ...['npm test', 'npm run lint'].flatMap((command) => [
        talk.call(command, 'Bash', { command }),
        failure(talk, command),
      ]),
      talk.call('c', 'Bash', { command: 'npm test' }),
      talk.result('c', 'ok'),
    ]);
    expect(rowsOf(await show()).Commands).toEqual([
      '[failed, exit code 1; passed later] npm test',
      '[failed, exit code 1] npm run lint',
    ]);
  });

  it('does not believe a record from before the session went on without us, nor a damaged or newer one', async () => {
    const { folder, append, talk, show } = await sessionWith((talk) => [talk.user('go')]);
    await writeStanding(folder, record('working'));
    expect((await show()).outcome).toBe('cut-off');
    append(talk.reply('Done.', { timestamp: new Date(Date.now() + 600_000).toISOString() }));
    expect((await show()).outcome).toBe('finished');
    writeFileSync(standingPath(folder), '{"formatV');
    expect((await show()).outcome).toBe('finished');
    writeFileSync(standingPath(folder), '{"formatVersion":2}');
    await expect(writeStanding(folder, record('idle'))).rejects.toThrow('newer than this claude-safe');
    expect(readFileSync(standingPath(folder), 'utf8')).toBe('{"formatVersion":2}');
  });

  it('reads only what is new the second time, and says the same as a first look would', async () => {
    const session = await sessionWith((talk) => [
      talk.user('first request'),
      talk.call('a', 'Bash', { command: 'make secret-1' }),
      failure(talk, 'a'),
      talk.call('big', 'Read', {}),
      talk.result('big', 'x'.repeat(1_100_000)),
    ]);
    const { folder, path, append, talk, show } = session;
    const cache = join(folder.transcript, 'account.json');
    const counted = vi.spyOn(Tally.prototype, 'add');
    async function stepsReadAfter(change) {
      await change();
      counted.mockClear();
      const account = await show();
      const steps = counted.mock.calls.length;
      rmSync(cache);
      expect(account).toEqual(await show());
      return steps;
    }
    await show();
    expect(existsSync(cache)).toBe(true);
    expect(await stepsReadAfter(() => {})).toBe(0);

    const beforeSecond = talk.call('b', 'Agent', { description: 'helper', prompt: 'JOB' });
    expect(await stepsReadAfter(() => append(beforeSecond))).toBe(1);
    const helper = madeUpSession().talk;
    const finishHelper = () => {
      session.writeSide('subagents/agent-a1.jsonl', helper.user('JOB') + helper.reply('Found it.'));
      append(
        talk.result('b', 'Found it.', { agentId: 'a1', status: 'completed', content: [] }),
        talk.user('second request'),
      );
    };
    expect(await stepsReadAfter(finishHelper)).toBe(2);
    expect((await show()).subagents).toEqual([{ id: 'a1', description: 'helper', status: 'completed' }]);
    expect(await stepsReadAfter(() => backUp(folder, path))).toBe(0);

    const rewound = withFields(talk.user('third request'), { parentUuid: JSON.parse(beforeSecond).uuid });
    expect(await stepsReadAfter(() => append(rewound))).toBeGreaterThan(5);
    expect((await show()).requests.map(({ text }) => text)).toEqual(['first request', 'third request']);
    await stepsReadAfter(() => writeFileSync(path, readFileSync(path, 'utf8').replace('secret-1', 'masked-1')));
    expect((await show()).commands[0].command).toBe('make masked-1');
  });
});

it("lists those that need the user first, narrows by --since, and keeps a removed worktree's sessions", async () => {
  const desk = await openDesk();
  const git = (...args) =>
    execFileSync('git', ['-c', 'user.name=t', '-c', 'user.email=t@example.com', ...args], {
      cwd: desk.project,
      env: desk.env,
    });
  const worktree = join(desk.root, 'beside');
  git('init', '-q');
  git('commit', '-q', '--allow-empty', '-m', 'first');
  git('worktree', 'add', '-q', worktree);
  const [old, fresh] = [worktree, desk.project].map((cwd) => madeUpSession({ home: desk.home, cwd }));
  old.append(
    old.talk.user('old work'),
    old.talk.reply('No credit left', { isApiErrorMessage: true, gitBranch: 'beside' }),
  );
  fresh.append(fresh.talk.user('new work'), fresh.talk.reply('All done.', { timestamp: new Date().toISOString() }));
  await desk.json('backup', '--all');
  git('worktree', 'remove', worktree);

  expect(await desk.json('sessions')).toMatchObject([
    { sessionId: fresh.id, state: 'ended', health: 'ok', outcome: 'finished', reason: 'All done.', openTodos: 0 },
    { sessionId: old.id, outcome: 'failed', reason: 'No credit left', branch: 'beside' },
  ]);
  const { stdout } = await desk.safe('sessions');
  expect(stdout).toMatch(/failed .*No credit left\n.*finished .*All done/);
  expect(stdout).not.toContain('HEALTH');
  expect(await desk.json('sessions', '--since', '12h')).toMatchObject([{ sessionId: fresh.id }]);
  expect(await desk.safe('sessions', '--since', 'lately')).toMatchObject({ exitCode: 2 });
});
