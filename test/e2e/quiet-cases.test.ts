// Cases in which we must not act, or must notice that something of Claude Code's did not happen.
import { expect, it } from 'vitest';
import {
  bash,
  briefIn,
  FULL_CONTEXT,
  fakeProgram,
  inOrder,
  OLDEST,
  onEachRelease,
  openDesk,
  safeTool,
  say,
  subagent,
  until,
} from '../rig/index.ts';

const CHECKPOINT = safeTool('checkpoint', { task: 'A task', nextAction: 'Edit a.ts' });
const ownPrompts = (desk) => desk.model.turns.filter(({ all }) => all.includes('[claude-safe]'));

onEachRelease('on %s', (version) => {
  it("a subagent's compaction is not counted, starts no turn and is no report", async () => {
    const desk = await openDesk({ version, config: { resume: 'always' } });
    // Where the subagent runs in the background, it fills its context once the main conversation has gone idle.
    const mainIsIdle = () =>
      version === OLDEST || terminal.see('Nothing more.').then(() => desk.recorded('turn_duration'));
    const helper = inOrder(
      async () => (await mainIsIdle()) && bash('echo one'),
      bash('echo two', FULL_CONTEXT),
      say('The report.'),
    );
    const main = inOrder((turn) => subagent(turn, 'helper', 'JOB', { run_in_background: false }));
    desk.model.script = (turn) => {
      if (!turn.tools.includes('Bash') || !JSON.stringify(turn.body.messages[0]).includes('the main request'))
        return helper(turn);
      if (turn.last.includes('one more thing')) return say('That too.');
      return turn.last.includes('The report.') ? say('Heard it.') : main(turn);
    };
    const terminal = await desk.launch();
    await terminal.enter('the main request');
    await terminal.see('Heard it.');
    // A turn of ours would have come before this one.
    await terminal.enter('one more thing');
    await terminal.see('That too.');
    await terminal.quit();
    expect(desk.model.turns.filter(({ isCompaction }) => isCompaction)).toHaveLength(1);
    expect(ownPrompts(desk)).toEqual([]);
    expect(desk.model.turns.map(briefIn).join('')).toBe('');
    expect(await desk.json('status')).toMatchObject({ compactionCount: 0, reports: 1 });
  });
});

it('starts no turn under --no-auto-resume, and still injects the brief', async () => {
  const desk = await openDesk({
    script: inOrder(CHECKPOINT, safeTool('compact'), say('Pausing.'), say('Asked again.')),
  });
  const terminal = await desk.launchWithTools('--no-auto-resume');
  await terminal.enter('/safe:checkpoint');
  expect(await desk.logged('after a compaction')).toMatchObject({ phase: 'idle', isUnfinished: true });
  await terminal.enter('go on');
  await terminal.see('Asked again.');
  expect(desk.model.turns[0].all).toContain('Call the `checkpoint` tool');
  expect(desk.model.turns[2].last).toContain('auto-resume is off');
  expect(briefIn(desk.model.turns.at(-1))).toContain('Next action: Edit a.ts');
  expect(ownPrompts(desk)).toEqual([]);
});

it('follows /clear with hooks off', async () => {
  const desk = await openDesk({ settings: { disableAllHooks: true }, script: inOrder(say('One.'), say('Two.')) });
  const terminal = await desk.launch();
  await terminal.enter('first');
  await desk.recorded('One.');
  const { sessionId } = await desk.liveRun();
  expect((await desk.json('status')).hooks.state).toBe('off');
  await terminal.enter('/clear');
  const next = await desk.liveRun((run) => run.sessionId !== sessionId);
  await terminal.enter('second');
  await until('the live copy', async () => (await desk.json('search', 'Two.'))[0]?.sessionId === next.sessionId);
});

it('warns when turns end and no transcript grows', async () => {
  const desk = await openDesk({ script: inOrder(say('One.'), say('Two.')) });
  // A wrapper sets the variable, so that we cannot know of it.
  const wrapper = fakeProgram(desk, `#!/bin/sh\nCLAUDE_CODE_SKIP_PROMPT_HISTORY=1 exec ${desk.bin}/claude "$@"\n`);
  const terminal = await desk.launch(`--claude-path=${wrapper}`);
  await terminal.enter('first');
  await terminal.see('One.');
  await terminal.enter('second');
  await terminal.see('Claude Code is writing no transcript');
  expect(desk.transcripts()).toEqual([]);
});

onEachRelease('on %s', (version) => {
  it('opens no dialog for our reading tools in plan mode', async () => {
    const script = inOrder(safeTool('recall', { query: 'plan' }), safeTool('task_list'), say('Planned.'));
    const desk = await openDesk({ version, script });
    const terminal = await desk.launchWithTools('--permission-mode', 'plan');
    await terminal.enter('make a plan');
    await terminal.see('Planned.');
    expect(desk.model.turns.at(-1).last).toContain('There are no background commands');
  });
});
