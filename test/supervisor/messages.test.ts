import { expect, it, onTestFinished, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { EventBus } from '../../src/feature/events.ts';
import { Messages } from '../../src/feature/messages.ts';
import { ModuleDriver } from '../../src/live/module-driver.ts';
import { observeClaudeCode } from '../../src/live/observe.ts';

const fail = (reason) => () => {
  if (reason) throw new Error(reason);
};

function quietMessages() {
  vi.useFakeTimers();
  onTestFinished(() => vi.useRealTimers());
  return new Messages({ warn() {}, error() {} });
}

it('tells of each different fault once, and logs it', () => {
  const log = { warn: vi.fn(), error: vi.fn() };
  const messages = new Messages(log);
  for (const reason of ['one', 'one', 'two']) messages.fault('a part', new Error(reason));
  expect(messages.takeForUser()).toEqual(['Not protected: a part. one', 'Not protected: a part. two']);
  expect(log.error.mock.calls.map(([{ err }]) => err.message)).toEqual(['one', 'two']);
});

it('withdraws a fault once the work that failed has succeeded, and tells if it comes back', async () => {
  const messages = quietMessages();
  await messages.guard('a part', fail('full'));
  await messages.guard('a part', fail());
  await vi.runAllTimersAsync();
  expect([...messages.faults]).toEqual([]);
  await messages.guard('a part', fail('full'));
  expect(messages.takeForUser()).toEqual([
    'Not protected: a part. full',
    'Protected again: a part.',
    'Not protected: a part. full',
  ]);
});

it('keeps a fault while only other work of the same feature succeeds', async () => {
  const messages = quietMessages();
  const events = new EventBus(messages);
  let reason = 'full';
  events.on('a part', { left: () => fail(reason)(), entered() {} });
  await events.emit('left', {});
  await events.emit('entered', {});
  await messages.guard('a part', () => {});
  await vi.runAllTimersAsync();
  expect([...messages.faults]).toEqual([['a part', 'full']]);
  reason = undefined;
  await events.emit('left', {});
  await vi.runAllTimersAsync();
  expect([...messages.faults]).toEqual([]);
});

it('soon stops announcing a fault that keeps coming and going', async () => {
  const messages = quietMessages();
  for (let round = 0; round < 100; round++) {
    await messages.guard('a part', fail('full'));
    await messages.guard('a part', fail());
    await vi.advanceTimersByTimeAsync(5000);
  }
  await messages.guard('a part', fail('full'));
  expect(messages.takeForUser()).toHaveLength(3);
  expect(messages.faults.has('a part')).toBe(true);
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
    claude: { identity: Promise.resolve(undefined) },
    messages,
    events: new EventBus(messages),
  };
  const session = { transcript: { catchUp: async () => true, contextTokens: 0 } };
  const { live, finish } = observeClaudeCode(run, { follow: async () => session }, undefined);
  onTestFinished(finish);
  const payload = JSON.stringify({ hook_event_name: 'UserPromptSubmit', session_id: 'a' });
  messages.tell('for the user');
  live.outbox.tell('for the agent');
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
