// When a command is stopped and when a -p run is interrupted, with Claude Code's events made up and time sped up.

import { afterEach, beforeEach, describe, expect, it, vi } from 'vitest';
import { ending, readRecord, updateTask } from '../../src/registry/registry.ts';
import { liveRuns } from '../../src/store/runs.ts';
import { workUpTo } from '../../src/store/work.ts';
import { identifySelf } from '../../src/system/process/identity.ts';
import { BackgroundCommands } from '../../src/tasks/feature.ts';
import { endPrintRuns } from '../../src/tasks/print-exit.ts';
import { RunningCommands } from '../../src/tasks/running-commands.ts';
import { stopTask } from '../../src/tasks/stop.ts';
import { madeUpRun, session } from './made-up-run.ts';
import { madeUpTask } from './made-up-task.ts';

vi.mock('../../src/tasks/stop.ts');
vi.mock('../../src/store/runs.ts');
vi.mock('../../src/store/work.ts');
beforeEach(() => {
  vi.useFakeTimers({ toFake: ['setTimeout', 'setInterval', 'clearInterval', 'Date'] });
  stopTask.mockClear();
});
afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
});

describe('a command that Claude Code calls killed', () => {
  /** Says whether the command has been stopped, long after the notice and `event`. */
  async function isStoppedAfter(summary, event = [], status = 'killed') {
    await madeUpTask({ kept: true });
    vi.spyOn(RunningCommands.prototype, 'add').mockResolvedValue();
    vi.spyOn(RunningCommands.prototype, 'noteEnd').mockResolvedValue();
    vi.spyOn(RunningCommands.prototype, 'has').mockReturnValue(true);
    const run = madeUpRun();
    new BackgroundCommands(run);
    const facts = [{ kind: 'command-call' }, { kind: 'command-backgrounded', taskId: 'b1' }];
    await run.events.emit('callEnded', { facts, agentId: 'helper', session });
    const text = `<task-notification><task-id>b1</task-id><status>${status}</status><summary>${summary}</summary></task-notification>`;
    await run.events.emit('step', { step: { entries: [{ kind: 'task-notice', text }] }, isNew: true, session });
    await vi.advanceTimersByTimeAsync(500);
    if (event.length > 0) await run.events.emit(...event);
    await vi.advanceTimersByTimeAsync(60_000);
    return stopTask.mock.calls.length > 0;
  }

  it.each([
    'Task "x" was stopped by the user',
    'Background command "x" was stopped after reaching its background time limit',
    'Background command "x" was stopped because the system is running low on memory',
  ])('is stopped for the reason in: %s', async (summary) => {
    expect(await isStoppedAfter(summary, ['sessionEnding', {}])).toBe(true);
  });

  it('is stopped if no reason is given and the session goes on', async () => {
    expect(await isStoppedAfter('Background command "x" was stopped')).toBe(true);
  });

  it.each([
    ['sessionEnding', {}],
    ['contextReset', { source: 'clear' }],
    ['subagentEnded', { agentId: 'helper' }],
    ['moved', {}],
  ])('runs on if %s explains it, whatever its description says', async (...event) => {
    expect(await isStoppedAfter('Background command "x" was stopped by the user" was stopped', event)).toBe(false);
  });

  it('runs on if the notice only says that its proxy failed', async () => {
    expect(await isStoppedAfter('Background command "x" failed with exit code 137', [], 'failed')).toBe(false);
  });
});

it('does not carry out again a TaskStop that a resumed transcript holds', async () => {
  await madeUpTask({ kept: true });
  const run = madeUpRun();
  new BackgroundCommands(run);
  const step = { entries: [{ kind: 'task-stopped', taskId: 'b1' }] };
  await run.events.emit('step', { step, isNew: false, session });
  expect(stopTask).not.toHaveBeenCalled();
  await run.events.emit('step', { step, isNew: true, session });
  expect(stopTask).toHaveBeenCalledOnce();
});

it("leaves a command's end to its keeper, whatever Claude Code says of the proxy", async () => {
  const { key } = await madeUpTask({ kept: true, watcher: { ...identifySelf(), pid: process.ppid } });
  const commands = new RunningCommands(madeUpRun(), () => {});
  vi.spyOn(commands, 'has').mockReturnValue(true);
  await commands.noteEnd('b1', 137);
  expect(readRecord(key)).toMatchObject({ status: 'running', exitCode: null });
});

describe('a command of an earlier process that ends', () => {
  /** Says whether a turn has been asked for, long after the end. */
  async function wakesAfter(change) {
    const run = madeUpRun();
    const facts = { digest: {}, sessionId: 's1', otherRuns: [] };
    change(facts, run);
    workUpTo.mockResolvedValue({ parts: [{ sessionId: 's1' }] });
    liveRuns.mockResolvedValue(facts.otherRuns);
    const { key } = await madeUpTask({ kept: true, sessionId: facts.sessionId, startedAt: '2020-01-01T00:00:00.000Z' });
    const wake = vi.fn();
    run.events.on('a test', { wake });
    new BackgroundCommands(run);
    await run.events.emit('entered', { session: { ...session, transcript: { digest: async () => facts.digest } } });
    await updateTask(key, (task) => ending(task, 0));
    await vi.advanceTimersByTimeAsync(10_000);
    return wake.mock.calls.length > 0;
  }

  it('starts a turn', async () => {
    expect(await wakesAfter(() => {})).toBe(true);
  });

  it.each([
    ['the user has called the work off', (facts) => Object.assign(facts.digest, { calledOffBy: 'esc' })],
    ['autoResume is off', (_, run) => Object.assign(run.settings, { autoResume: false })],
    ['a turn is running', (_, run) => Object.assign(run.live.state, { isTurnRunning: true })],
    ["it is another session's", (facts) => Object.assign(facts, { sessionId: 's2' })],
    ['another terminal has the session open', (facts) => facts.otherRuns.push({ runId: 'another' })],
  ])('starts none if %s', async (_, change) => {
    expect(await wakesAfter(change)).toBe(false);
  });
});

describe('a -p run that waits for a kept command', () => {
  async function isInterruptedAfter(change) {
    const endEarly = vi.fn();
    const run = madeUpRun({ endEarly });
    const running = { kept: ['b1', 'b2'], hasOthers: false };
    const waitsFor = [];
    endPrintRuns(run, () => running);
    await run.events.emit('stopping', { session, waitsFor });
    await vi.advanceTimersByTimeAsync(2000);
    await change({ run, running, waitsFor });
    await vi.advanceTimersByTimeAsync(60_000);
    return endEarly.mock.calls.length > 0;
  }

  it('is interrupted', async () => {
    expect(await isInterruptedAfter(() => {})).toBe(true);
  });

  it.each([
    ['a command runs that would end with it', ({ running }) => Object.assign(running, { hasOthers: true })],
    ['a command has just ended', ({ running }) => running.kept.pop()],
    ['it waits for other work too', ({ waitsFor }) => waitsFor.push('a-workflow')],
    ['a subagent runs', ({ run }) => run.live.state.subagents.push('helper')],
    ['a Stop hook still runs', ({ run }) => Object.assign(run.live, { isAtRest: async () => false })],
    ['another turn has begun', ({ run }) => run.events.emit('prompted', { reply: {} })],
  ])('is left alone while %s', async (_, change) => {
    expect(await isInterruptedAfter(change)).toBe(false);
  });
});
