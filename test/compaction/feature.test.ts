// Compaction on request, fed by the real live state, with a driver that only notes its orders.
import { setImmediate as settle } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { CompactionOnRequest } from '../../src/compaction/feature.ts';
import { EventBus } from '../../src/feature/events.ts';
import { AgentOutbox } from '../../src/live/outbox.ts';
import { Tracker } from '../../src/live/tracker.ts';
import { defaultSettings } from '../../src/settings/load.ts';

function supervised(settings = {}) {
  const events = new EventBus({ guard: (_what, work) => work() });
  const log = { debug() {}, info: vi.fn() };
  const run = { events, log, answers: {}, invocation: describeInvocation([]) };
  const tracker = new Tracker(run, () => ({}));
  const orders = [];
  const live = {
    get state() {
      return tracker.state;
    },
    outbox: new AgentOutbox(),
    driver: { attempt: async (order) => orders.push(order) && 'done' },
    refresh: async () => {},
  };
  new CompactionOnRequest({ ...run, live, settings: { ...defaultSettings(), ...settings } });
  onTestFinished(() => events.emit('left', { isLast: true }));
  tracker.observe({ kind: 'module-loaded' });
  async function see(sign) {
    tracker.observe(sign);
    await settle();
  }
  return { ...run, outbox: live.outbox, orders, see };
}

it('drops a request that Esc has cancelled, tells the agent so, and takes the next one', async () => {
  const { answers, see, outbox, orders } = supervised();
  await see({ kind: 'turn-started' });
  expect(await answers.compact({})).toContain('when this turn ends');
  await see({ kind: 'turn-completed', outcome: 'aborted' });
  expect(await outbox.take('prompt')).toContain('The user cancelled the compaction');

  await see({ kind: 'prompt', isRequest: true });
  await answers.compact({ clear: true });
  await see({ kind: 'turn-completed', outcome: 'answered' });
  await vi.waitFor(() => expect(orders).toEqual([{ command: 'clear' }]));
});

it.each([
  [{}, { isUnfinished: true }, 'resuming'],
  [{}, { isUnfinished: false }, 'idle'],
  [{ resume: 'never' }, { isUnfinished: true }, 'idle'],
  [{ resume: 'always' }, { isUnfinished: false }, 'resuming'],
  [{ resume: 'always' }, { isUnfinished: true, isCalledOff: true }, 'idle'],
  [{ autoResume: false }, { isUnfinished: true }, 'idle'],
])("after the user's own /compact with %j and %j, is %s", async (settings, work, phase) => {
  const { events, see, log } = supervised(settings);
  await events.emit('compacting', { trigger: 'manual' });
  await see({ kind: 'summary', summary: 'Some work was done.' });
  await events.emit('assessed', { isCalledOff: false, ...work });
  expect(log.info).toHaveBeenLastCalledWith(expect.objectContaining({ phase }), 'after a compaction');
});

it.each([
  ['starts a turn that was asked for while its session was still starting', false],
  ['drops a turn that was asked for in the session before', true],
])('%s', async (_, changesSession) => {
  const { events, orders } = supervised();
  const [first, second] = [1, 2].map(() => ({ transcript: { settle: async () => {} } }));
  const wake = (reason) => events.emit('wake', { reason, at: new Date().toISOString(), delayMs: 0 });
  await events.emit('entered', { session: first });
  await wake('command-ended');
  if (changesSession) await events.emit('entered', { session: second, previous: first });
  await events.emit('contextReady', { source: 'resume', session: changesSession ? second : first });
  // A second wish counts only if the first was dropped.
  await wake('wake-up');
  const prompt = expect.stringContaining(changesSession ? 'wake-up' : 'command has ended');
  await vi.waitFor(() => expect(orders).toEqual([{ prompt }]));
});
