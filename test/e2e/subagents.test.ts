import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  bash,
  briefIn,
  CURRENT,
  call,
  FULL_CONTEXT,
  filesUnder,
  inOrder,
  kill,
  never,
  onEachRelease,
  openDesk,
  readJson,
  readText,
  refuse,
  safeTool,
  say,
  subagent,
  textsUnder,
  together,
  until,
} from '../rig/index.ts';

const DESCRIPTIONS = ['../../x', 'same', 'same', '调查 数据库', 'Проверка API', 'a/b\\c: "d"', '🙂'];
const reportOf = (n) => `REPORT ${n} <b>&amp; "begins"\n${`line of report ${n} é\n`.repeat(2600)}END ${n}`;
const jobOf = (turn) => /JOB (\w+)/.exec(JSON.stringify(turn.body.messages[0]))?.[1];
const FOUND = 'I found <b>a</b> && "b" &amp; </result>';

async function manifestOf(desk) {
  const { folder } = await desk.json('status');
  const manifest = readJson(join(folder, 'manifest.json'));
  return { ...manifest, folder, textOf: (task) => readText(join(folder, task.backupFile)) };
}

onEachRelease('subagents on %s', (version) => {
  it('seven 50 KB reports survive a compaction and kill -9, and the agent reads them back', async () => {
    const desk = await openDesk({ version });
    const launchAll = (turn) =>
      together(...DESCRIPTIONS.map((description, n) => subagent(turn, description, `JOB ${n}`)));
    const allSaved = () =>
      until(
        'seven reports',
        async () => (await manifestOf(desk)).tasks.filter(({ status }) => status === 'completed').length === 7,
      );
    let main = inOrder(launchAll, () => allSaved().then(() => bash('true', FULL_CONTEXT)), say('Compacted and done.'));
    desk.model.script = (turn) => (jobOf(turn) && !turn.isCompaction ? say(reportOf(jobOf(turn))) : main(turn));
    const terminal = await desk.launch();
    await terminal.enter('investigate');
    await terminal.see('Backed up 7 subagent reports to');
    const brief = briefIn(await desk.model.afterCompaction());
    await desk.recorded('Compacted and done.');
    await desk.killBoth();

    const { tasks, textOf, folder } = await manifestOf(desk);
    expect(tasks.map(({ description }) => description).sort()).toEqual(DESCRIPTIONS.toSorted());
    expect(
      readdirSync(folder)
        .filter((name) => name.startsWith('task-'))
        .sort(),
    ).toEqual(tasks.map(({ backupFile }) => backupFile).sort());
    for (const task of tasks) {
      const n = /JOB (\d)/.exec(textOf(task))[1];
      expect(task).toMatchObject({ description: DESCRIPTIONS[n], status: 'completed', tokensUsed: expect.any(Number) });
      expect(textOf(task)).toContain(`## Report\n\n${reportOf(n)}\n`);
      expect(brief).toContain(`${task.taskId} [completed]`);
      expect(brief).toContain(task.backupFile);
    }
    expect((await desk.safe('verify')).exitCode).toBe(0);

    const [{ taskId: id }] = tasks;
    const pages = [];
    main = (turn) => {
      const [page, offset] = /^.*?\n\[(?:\d+ more characters: offset (\d+)|End of the report)\]/s.exec(turn.last) ?? [];
      if (page) pages.push(page.slice(0, page.lastIndexOf('\n[')));
      return page && !offset ? say('read') : safeTool('task_output', { id, offset: Number(offset ?? 0) });
    };
    expect((await desk.safe('-p', '--continue', 'read it')).stdout).toBe('read');
    expect(pages.length).toBeGreaterThan(2);
    expect(pages.join('')).toBe(textOf(tasks[0]));
  });

  it('saves a failed and a killed subagent with their work, and a continued one with both reports', async () => {
    const desk = await openDesk({ version });
    const jobs = {
      fails: ({ all }) => (all.includes('clue-2') ? refuse('the service broke') : bash('echo clue-$((1+1))')),
      hangs: inOrder(bash('echo clue-$((1+2))'), never),
      twice: inOrder(say('first report'), say('second report')),
    };
    const idOf = (turn) => /agentId: (\w+)/.exec(turn.last)[1];
    const continueIt = (turn) =>
      turn.tools.includes('SendMessage') || version === CURRENT
        ? call('SendMessage', { to: idOf(turn), message: 'go on', summary: 'go on' })
        : subagent(turn, 'twice', 'go on', { resume: idOf(turn) });
    const reported = (text) =>
      until(
        text,
        async () =>
          (await manifestOf(desk)).tasks.length > 0 && (await desk.safe('search', text)).stdout.includes('.md'),
      );
    const main = inOrder(
      (turn) => subagent(turn, 'twice', 'JOB twice'),
      (turn) => reported('first report').then(() => continueIt(turn)),
      (turn) => reported('second report').then(() => subagent(turn, 'fails', 'JOB fails')),
      (turn) => subagent(turn, 'hangs', 'JOB hangs', { run_in_background: true }),
      () => desk.model.turn(({ last }) => last.includes('clue-3')).then(() => say('Waiting.')),
    );
    desk.model.script = (turn) => (jobs[jobOf(turn)] ?? main)(turn);
    const terminal = await desk.launch();
    await terminal.enter('go');
    await terminal.see('Waiting.');
    await until('the work on disk', async () => (await desk.safe('search', 'clue-3')).stdout.includes('subagent'));
    kill((await desk.liveRun()).claude.pid);
    await terminal.exited();

    const { tasks, textOf } = await manifestOf(desk);
    const byName = Object.fromEntries(
      tasks.map((task) => [task.description, { status: task.status, text: textOf(task) }]),
    );
    expect(Object.keys(byName).sort()).toEqual(['fails', 'hangs', 'twice']);
    expect(byName.twice).toEqual({
      status: 'completed',
      text: expect.stringMatching(/Report 1 of 2\n\nfirst report.*Report 2 of 2\n\nsecond report/s),
    });
    expect(byName.fails).toEqual({ status: 'failed', text: expect.stringMatching(/Partial.*clue-2/s) });
    expect(byName.hangs).toEqual({ status: 'killed', text: expect.stringMatching(/Partial.*clue-3/s) });
  });

  it('recovers reports of a session that never ran under us, from either half of its files', async () => {
    const desk = await openDesk({ version });
    // Old versions can exit before they have written a subagent's last row.
    const isWritten = () =>
      textsUnder(join(desk.home, '.claude/projects'), /\/agent-/)
        .join()
        .includes('I found');
    const main = inOrder(
      (turn) => subagent(turn, 'look around', 'JOB 1'),
      () => until('the report', isWritten).then(() => say('ok')),
    );
    desk.model.script = (turn) => (jobOf(turn) ? say(FOUND) : main(turn));
    await desk.run(['claude', '-p', 'go']);
    const [transcript] = desk.transcripts();
    const whole = readText(transcript);
    const recover = async (out) => {
      const [report, ...others] = await desk.json('recover-tasks', '--out', out);
      expect(others).toEqual([]);
      expect(report.status).toBe('completed');
      expect(readText(report.path)).toContain(`## Report\n\n${FOUND}\n`);
      return report;
    };
    expect((await recover('both')).description).toBe('look around');
    rmSync(transcript);
    await recover('side-only');
    desk.write(transcript, whole);
    rmSync(transcript.replace('.jsonl', ''), { recursive: true });
    expect((await recover('main-only')).description).toBe('look around');
  });
});

it("saves a teammate's report, and does not bring back a team that has ended", async () => {
  const desk = await openDesk({ env: { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: '1' } });
  const main = inOrder((turn) => subagent(turn, 'review it', 'JOB mate', { name: 'reviewer' }));
  desk.model.script = (turn) => (jobOf(turn) ? say('the review') : main(turn));
  const terminal = await desk.launch('--teammate-mode', 'in-process');
  await terminal.enter('my own request');
  await desk.model.turn(({ last }) => last.includes('idle_notification'));
  await desk.recorded('idle_notification');
  const { tasks, textOf } = await until(
    'the report',
    async () => (await manifestOf(desk)).tasks.length > 0 && manifestOf(desk),
  );
  expect(tasks).toMatchObject([{ description: 'review it', status: 'completed' }]);
  expect(textOf(tasks[0])).toContain('## Report\n\nthe review\n');
  expect((await desk.json('handoff')).brief).toContain('<request>\nmy own request');

  await until('the team to be saved', () => filesUnder(desk.backups).some((path) => /\/teams\/.*config/.test(path)));
  await terminal.quit();
  expect(await desk.json('restore')).toMatchObject({ changed: false, sideFiles: 0 });
  expect(filesUnder(join(desk.home, '.claude/teams'))).toEqual([]);
});

it('protects a teammate in a pane of its own, and saves what it sends among the reports of its lead', async ({
  skip,
}) => {
  skip(!existsSync('/usr/bin/tmux'));
  const desk = await openDesk({ env: { CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS: '1' } });
  desk.env.TMUX_TMPDIR = desk.tmp;
  const main = inOrder((turn) => subagent(turn, 'review it', 'Review the parser.', { name: 'reviewer' }));
  const mate = inOrder(
    call('ToolSearch', { query: 'select:SendMessage' }),
    bash('true', FULL_CONTEXT),
    call('SendMessage', { to: 'team-lead', summary: 'findings', message: 'Two <b>faults</b> & a typo.' }),
    say('Sent my findings.'),
  );
  desk.model.script = (turn) => (turn.all.includes('my own request') ? main : mate)(turn);
  const terminal = desk.terminal();
  await terminal.launch(['tmux', '-u', 'new-session', 'claude-safe --teammate-mode tmux']);
  const { sessionId } = await desk.liveRun();
  await terminal.enter('my own request');
  await desk.recorded('idle_notification');
  expect(briefIn(await desk.model.turn((turn) => briefIn(turn)))).toContain('From team-lead: Review the parser.');

  const folder = join(desk.backups, sessionId);
  const { backupFile } = await until('the report', () =>
    readJson(join(folder, 'manifest.json')).tasks.find(({ status }) => status === 'completed'),
  );
  expect(readText(join(folder, backupFile))).toMatch(
    /1 of 2\s+Two <b>faults<\/b> & a typo\.\s.*2 of 2\s+Sent my findings/s,
  );
  expect((await desk.json('handoff', sessionId)).brief).not.toContain('From reviewer');
  expect((await desk.safe('export', sessionId)).stdout).toMatch(/Message from reviewer.*Two <b>faults/s);
});

it("takes the summariser for no subagent under --agent, where it has the session's type", async () => {
  const desk = await openDesk();
  desk.write(
    join(desk.home, '.claude/hooks/post-context-compact.ts'),
    'export default ({ summary }) => "Heard: " + summary;',
  );
  const agents = JSON.stringify({ reviewer: { description: 'Reviews.', prompt: 'You review.' } });
  await desk.print(['--agents', agents, '--agent', 'reviewer', 'go'], bash('true', FULL_CONTEXT), say('ok'));
  expect((await manifestOf(desk)).tasks).toEqual([]);
  expect(briefIn(await desk.model.afterCompaction())).toMatch(/Heard: .*Some work was done/);
});

it('saves a nested subagent under its own description', async () => {
  const desk = await openDesk();
  const inForeground = { run_in_background: false };
  const jobs = {
    outer: inOrder((turn) => subagent(turn, 'the inner one', 'JOB inner', inForeground), say('outer report')),
    inner: inOrder(say('inner report')),
  };
  const main = inOrder((turn) => subagent(turn, 'the outer one', 'JOB outer', inForeground));
  desk.model.script = (turn) => (jobs[jobOf(turn)] ?? main)(turn);
  await desk.safe('-p', 'go');
  const { tasks, textOf } = await manifestOf(desk);
  expect(tasks.map(({ description, status }) => `${description} ${status}`).sort()).toEqual([
    'the inner one completed',
    'the outer one completed',
  ]);
  expect(textOf(tasks.find(({ description }) => description === 'the inner one'))).toContain(
    '## Report\n\ninner report',
  );
});

it.each([
  [{}, { afterFinish: 1, afterCompaction: 1, atEnd: 1 }],
  [{ backupOnComplete: false }, { afterFinish: 0, afterCompaction: 1, atEnd: 1 }],
  [
    { backupOnComplete: false, backupOnCompact: false },
    { afterFinish: 0, afterCompaction: 0, atEnd: 1 },
  ],
  [{ enabled: false }, { afterFinish: 0, afterCompaction: 0, atEnd: 0 }],
])('saves reports when the taskOutputPersistence block %j says so', async (block, expected) => {
  const desk = await openDesk({
    settings: { taskOutputPersistence: { ...block, backupDir: '~/kept/{session-id}/reports' } },
  });
  const seen = {};
  const note = async (moment, reply) => {
    seen[moment] = (await manifestOf(desk)).tasks.length;
    return reply;
  };
  const main = inOrder(
    (turn) => subagent(turn, 'look', 'JOB 1', { run_in_background: false }),
    () => note('afterFinish', bash('true', FULL_CONTEXT)),
    () => note('afterCompaction', say('done')),
  );
  desk.model.script = (turn) => (jobOf(turn) ? say('found') : main(turn));
  await desk.safe('-p', 'go');
  await note('atEnd');
  expect(seen).toEqual(expected);
  const { folder, sessionId, compactionCount } = await manifestOf(desk);
  expect({ folder, compactionCount }).toEqual({
    folder: join(desk.home, 'kept', sessionId, 'reports'),
    compactionCount: 1,
  });
});
