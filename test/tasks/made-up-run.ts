import { onTestFinished } from 'vitest';
import { EventBus } from '../../src/feature/events.ts';

export const session = { id: 's1', cwd: '/' };

/** As much of a supervisor's run as the code in src/tasks uses. It ends with the test, and so does its polling. */
export function madeUpRun(claude = {}) {
  const messages = { guard: async (_, work) => work(), later: (_, work) => void work() };
  return {
    id: 'run',
    cwd: '/',
    startedAt: new Date().toISOString(),
    settings: { keepTasks: true, taskLogMaxMegabytes: 1, autoResume: true },
    invocation: {},
    claude: { ended: new Promise((resolve) => onTestFinished(resolve)), ...claude },
    live: { state: { subagents: [] }, quirks: {}, isAtRest: async () => true },
    events: new EventBus(messages),
    messages,
    answers: {},
    log: { info() {} },
  };
}
