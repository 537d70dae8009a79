import { expect, it, onTestFinished, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { ModuleDriver } from '../../src/compaction/module-driver.ts';
import { EventBus } from '../../src/feature/events.ts';
import { Messages } from '../../src/feature/messages.ts';
import { Hooks } from '../../src/supervisor/hooks.ts';

it('tells of a fault once, and logs each different one', () => {
  const log = { warn: vi.fn(), error: vi.fn() };
  const messages = new Messages(log);
  for (const reason of ['one', 'one', 'two']) messages.fault('a part', new Error(reason));
  expect(messages.takeForUser()).toEqual(['Not protected: a part. one']);
  expect(log.error.mock.calls.map(([{ err }]) => err.message)).toEqual(['one', 'two']);
});

it('logs a lasting fault once, though each try names another temporary file', () => {
  const log = { warn: vi.fn(), error: vi.fn() };
  const messages = new Messages(log);
  for (const serial of [9, 10]) messages.fault('a part', new Error(`cannot write .claude-safe-7-${serial}.tmp`));
  expect(log.error).toHaveBeenCalledOnce();
});

it('keeps its news for the next hook when a caller gives up', async () => {
  const messages = new Messages({ warn() {} });
  const run = {
    answers: {},
    log: { debug() {} },
    invocation: describeInvocation([]),
    messages,
    events: new EventBus(messages),
  };
  new Hooks(run, { followHook: async () => ({}) });
  const payload = JSON.stringify({ hook_event_name: 'UserPromptSubmit', session_id: 'a' });
  messages.tell('for the user');
  messages.tellAgent('for the agent');
  expect(await run.answers.hook(payload, { gone: AbortSignal.abort() })).toBe('');
  expect(await run.answers.hook(payload, { gone: new AbortController().signal })).toMatch(
    /for the user.*for the agent/,
  );
});

it('gives up an order whose outcome the module never sends', async () => {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  const driver = new ModuleDriver(() => {});
  void driver.nextOrder(new AbortController().signal);
  const attempt = driver.attempt({ command: 'compact' }, new AbortController().signal);
  await vi.runAllTimersAsync();
  // From here on, the hooks' silence is what ends it.
  expect(await attempt).toBe('done');
});
