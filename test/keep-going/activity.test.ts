import { expect, it } from 'vitest';
import { EventBus } from '../../src/feature/events.ts';
import { Activity } from '../../src/keep-going/activity.ts';

const hook = (kind, more = {}) => ['hook', { event: { kind, scheduledJobs: 0, ...more } }];
const [STARTED, ENDED] = [true, false].map((isRunning) => ['moduleTurn', { isRunning }]);
const dequeued = (at) => [
  'step',
  { isNew: true, step: { at, entries: [{ kind: 'cue', cue: 'queue-left' }, { kind: 'request' }] } },
];

async function activityAfter(arrivals, { startsTurn = false, hooksOffBy = undefined } = {}) {
  const events = new EventBus({ guard: (_protects, work) => work() });
  const activity = new Activity({ events, claude: {}, invocation: { startsTurn }, hooksOffBy });
  for (const [name, event] of arrivals) await events.emit(name, event);
  return activity;
}

const stateAfter = async (arrivals) => (await activityAfter(arrivals)).state;

it.each([
  ['a dialog', [hook('prompt'), hook('dialog'), STARTED], 'needs-you'],
  ['the end of the turn', [hook('prompt'), hook('turn-end'), STARTED, ENDED], 'idle'],
  ['the next prompt', [hook('prompt'), STARTED, hook('turn-end'), hook('prompt'), ENDED], 'working'],
])("is not misled when the module's report of a turn arrives after %s", async (_, arrivals, state) => {
  expect(await stateAfter(arrivals)).toBe(state);
});

it('takes a prompt from the queue for a turn, unless a hook has told of something later', async () => {
  const [before, after] = [-1, 1].map((hours) => new Date(Date.now() + hours * 3_600_000).toISOString());
  expect(await stateAfter([hook('turn-end'), dequeued(after)])).toBe('working');
  expect(await stateAfter([hook('turn-end'), dequeued(before)])).toBe('idle');
  expect(await stateAfter([hook('dialog'), dequeued(before)])).toBe('needs-you');
});

const replied = ['step', { isNew: true, step: { entries: [{ kind: 'reply' }] } }];

it.each([
  [{}, [], hook('session-start')],
  [{ startsTurn: true }, [hook('session-start')], hook('prompt')],
  [{ startsTurn: true, hooksOffBy: '--bare' }, [], replied],
])('takes a run with %j for starting until the first sign that it is not', async (facts, before, sign) => {
  expect((await activityAfter(before, facts)).isStarting).toBe(true);
  expect((await activityAfter([...before, sign], facts)).isStarting).toBe(false);
});

it('does not wait for the start of a run that will give no sign of it', async () => {
  expect((await activityAfter([], { hooksOffBy: '--bare' })).isStarting).toBe(false);
});
