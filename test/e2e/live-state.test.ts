// Situations in which keys and hooks alone give the wrong idea of what Claude Code is doing.
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  bash,
  briefIn,
  FULL_CONTEXT,
  inOrder,
  isRestart,
  never,
  onEachReleaseInCi,
  openDesk,
  pressUntil,
  safeTool,
  say,
  subagent,
  USER_HOOKS,
  until,
} from '../rig/index.ts';

const activityOf = async (desk) => (await desk.json('status')).hooks.activity;
const ownPrompts = (desk) => desk.model.turns.filter(({ last }) => last.includes('[claude-safe]'));

it('knows that a turn goes on when Esc only closes a panel, and carries it on after a crash', async () => {
  const desk = await openDesk({ script: inOrder(bash('echo building; sleep 600')) });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('build it');
  await desk.recorded('echo building');
  await terminal.openAndClosePanel();
  expect(await activityOf(desk)).toBe('working');
  await desk.crash();
  expect((await desk.model.turn(isRestart)).all).toContain('This call was cut off');
});

it('gives the brief again when Esc or a rewind takes back the prompt that carried it', async () => {
  const desk = await openDesk({ script: inOrder(say('One.'), never, say('Two.'), bash('true'), say('Three.')) });
  const terminal = await desk.launch();
  await terminal.enter('the first request');
  await terminal.see('One.');
  await terminal.enter('/compact');
  await desk.logged('after a compaction');
  await terminal.enter('a promtp');
  await desk.model.turn(({ last }) => last.includes('a promtp'));
  terminal.keys('\x1b');
  await until('the prompt to come back', () => terminal.inputLine() === 'a promtp');
  await terminal.clearInput();
  await terminal.enter('a prompt');
  await terminal.see('Two.');
  const briefs = () => desk.model.turns.at(-1).all.split('# claude-safe brief').length - 1;
  expect([briefs(), briefIn(desk.model.turns.at(-1))]).toEqual([1, expect.stringContaining('the first request')]);

  await terminal.idle();
  await terminal.rewind();
  // A rewind shows in the transcript only with the next prompt, so the brief comes with that turn's first result.
  desk.model.script = inOrder(() => desk.recorded('another way').then(() => bash('true')), say('Three.'));
  await terminal.enter('another way');
  await terminal.see('Three.');
  expect([briefs(), briefIn(desk.model.turns.at(-1))]).toEqual([1, expect.not.stringContaining('a prompt')]);
});

it("gives the brief after /compact though a subagent's compaction comes before the next prompt", async () => {
  const desk = await openDesk();
  const main = inOrder((turn) => subagent(turn, 'helper', 'JOB', { run_in_background: true }), say('Launched.'));
  const helper = inOrder(
    () => desk.logged('after a compaction').then(() => bash('echo one')),
    bash('echo two', FULL_CONTEXT),
    never,
  );
  desk.model.script = (turn) => {
    if (turn.isCompaction) return undefined;
    if (turn.last.includes('the next request')) return say('Back.');
    return turn.all.includes('the first request') ? main(turn) : helper(turn);
  };
  const terminal = await desk.launch();
  await terminal.enter('the first request');
  await desk.recorded('Launched.');
  await terminal.enter('/compact');
  await desk.model.turn(({ isCompaction, compactionsBefore }) => !isCompaction && compactionsBefore === 2);
  await terminal.enter('the next request');
  await terminal.see('Back.');
  expect(briefIn(desk.model.turns.at(-1))).toContain('the first request');
});

it('compacts at the end of a turn that was typed ahead, as it tells the agent', async () => {
  const desk = await openDesk();
  const terminal = await desk.launchWithTools();
  const typeAhead = async () => {
    await terminal.enter('and then compact');
    await desk.recorded('"content":"and then compact"');
    return say('First.');
  };
  desk.model.script = inOrder(typeAhead, safeTool('compact'), say('Pausing.'), say('Resumed.'));
  await terminal.enter('go');
  await terminal.see('Resumed.');
  expect(desk.model.turns[2].last).toContain('will be compacted when this turn ends');
  expect(desk.model.turns.map(({ isCompaction }) => isCompaction)).toEqual([false, false, false, true, false]);
});

onEachReleaseInCi('on %s', (version) => {
  it("tells the agent that a Stop hook's loop rules a compaction out, and starts no turn after it", async () => {
    const desk = await openDesk({ version, settings: { hooks: USER_HOOKS } });
    const terminal = await desk.launchWithTools();
    desk.write(join(desk.project, 'send-back'), '');
    desk.model.script = inOrder(
      safeTool('compact'),
      say('Pausing.'),
      () => desk.recorded('Stop hook feedback').then(() => safeTool('compact')),
      bash('true'),
      say('All done.'),
      say('Anything else?'),
    );
    await terminal.enter('go');
    await terminal.see('All done.');
    expect(desk.model.turns[3].last).toContain('A Stop hook is keeping this turn going');
    expect(desk.model.turns.at(-1).all).toContain('The compaction that was requested is dropped');
    // A request that was still pending would be cancelled by this prompt, and the agent would be told so.
    await terminal.idle();
    await terminal.enter('thanks');
    await terminal.see('Anything else?');
    expect(desk.model.turns.at(-1).all).not.toContain('The user cancelled');
    expect([desk.model.turns.filter(({ isCompaction }) => isCompaction), ownPrompts(desk)]).toEqual([[], []]);
  });

  it('starts no turn after a crash that follows a blocked prompt', async () => {
    const desk = await openDesk({
      version,
      settings: { hooks: USER_HOOKS },
      script: inOrder(say('One.'), say('Two.')),
    });
    const terminal = await desk.launch('--keep-going');
    await terminal.enter('first');
    await desk.recorded('One.');
    await terminal.idle();
    await terminal.enter('a forbidden request');
    await desk.recorded('blocked by hook');
    const { claude } = await desk.crash();
    await desk.liveRun((run) => run.claude.pid !== claude.pid);
    await terminal.see('was started again');
    await terminal.enter('second');
    await pressUntil(terminal, '\r', () => terminal.text().includes('Two.'));
    expect(desk.model.turns.at(-1).last).toContain('second');
    expect(ownPrompts(desk)).toEqual([]);
  });
});
