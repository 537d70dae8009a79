import { expect, it } from 'vitest';
import { EventBus } from '../../src/feature/events.ts';
import { Activity } from '../../src/keep-going/activity.ts';

const hook = (kind, more = {}) => ['hook', { event: { kind, scheduledJobs: 0, ...more } }];
const [STARTED, ENDED] = [true, false].map((isRunning) => ['moduleTurn', { isRunning }]);

it.each([
  ['a dialog', [hook('prompt'), hook('dialog'), STARTED], 'needs-you'],
  ['the end of the turn', [hook('prompt'), hook('turn-end'), STARTED, ENDED], 'idle'],
  ['the next prompt', [hook('prompt'), STARTED, hook('turn-end'), hook('prompt'), ENDED, STARTED], 'working'],
])("is not misled when the module's report of a turn arrives after %s", async (_, arrivals, state) => {
  const events = new EventBus({ guard: (_protects, work) => work() });
  const activity = new Activity({ events, claude: {} });
  for (const [name, event] of arrivals) await events.emit(name, event);
  expect(activity.state).toBe(state);
});
