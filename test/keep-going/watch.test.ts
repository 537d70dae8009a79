// The watch over an unattended run, through hours of made-up time.
import { mkdirSync, utimesSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { afterAll, describe, expect, it, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { EventBus } from '../../src/feature/events.ts';
import { Watch } from '../../src/keep-going/watch.ts';
import { reduce } from '../../src/live/reducer.ts';
import { initialState } from '../../src/live/state.ts';
import { observationsIn } from '../../src/live/transcript.ts';
import { defaultSettings } from '../../src/settings/load.ts';
import { CURRENT, madeUpSession } from '../rig/index.ts';

vi.useFakeTimers();
afterAll(() => vi.useRealTimers());
const MINUTE = 60;

function watched({ isUnseen = false, restart = undefined, args = [], ...settings } = {}) {
  const made = madeUpSession();
  const session = { ...made, transcript: { path: made.path } };
  const events = new EventBus({ guard: (_what, work) => work() });
  const invocation = describeInvocation(args);
  const state = initialState({ at: Date.now(), startsTurn: invocation.startsTurn, expectsHooks: false });
  const live = { state, keys: { pressedAt: Date.now() }, quirks: {}, outbox: { tell: vi.fn() } };
  const claude = { ended: new Promise(() => {}), quit: vi.fn(), presence: { isUnseen, onChange() {} } };
  const run = { events, live, claude, restart, version: CURRENT, invocation };
  const watch = new Watch({
    ...run,
    messages: { tell() {} },
    settings: { ...defaultSettings(), keepGoing: true, ...settings },
  });
  const [calls, wakes] = [[], []];
  events.on('the test', { needsUser: ({ reason }) => calls.push(reason), wake: (wake) => wakes.push(wake) });

  async function see(...signs) {
    vi.advanceTimersByTime(1);
    const before = live.state;
    for (const sign of signs) live.state = reduce(live.state, { at: Date.now(), ...sign });
    if (live.state.isTurnRunning && !before.isTurnRunning) await events.emit('turnStarted', {});
    await events.emit('changed', { state: live.state, before });
  }
  async function write(...entries) {
    const step = { entries, at: new Date().toISOString() };
    await see(...observationsIn(step));
    await events.emit('step', { step, isNew: true });
  }
  live.state = reduce(live.state, { kind: 'module-loaded', at: Date.now() });
  return {
    ...{ watch, live, claude, events, calls, wakes, see, write, session },
    startTurn: () => see({ kind: 'turn-started' }),
    async endTurn(lastMessage = undefined) {
      if (lastMessage) await write({ kind: 'reply', text: lastMessage });
      await events.emit('stopping', { lastMessage, waitsFor: ['a job'] });
      await see({ kind: 'turn-completed', outcome: 'answered' });
    },
    async fail(text, isPassing = true) {
      await write({ kind: 'api-error', text, isPassing });
      await see({ kind: 'turn-completed', outcome: 'failed' });
    },
    async call(command, { isError = false, tool = 'Bash' } = {}) {
      await write({ kind: 'tool-call', toolUseId: 'a', tool, input: { command, description: String(Math.random()) } });
      await write({ kind: 'tool-result', toolUseId: 'a', isError });
    },
    pressKey() {
      vi.advanceTimersByTime(1);
      live.keys.pressedAt = Date.now();
    },
    async pass(seconds) {
      for (let done = 0; done < seconds; done++) {
        await watch.look(session);
        vi.advanceTimersByTime(1000);
      }
    },
  };
}

describe('trying again', () => {
  it('waits longer after each reply that breaks off, until work is done', async () => {
    const run = watched();
    for (const isAfterWork of [false, false, false, true]) {
      await run.startTurn();
      if (isAfterWork) await run.call('make');
      await run.write({ kind: 'reply', text: 'Half a' });
      await run.fail('Connection lost mid-response');
      await run.pass(3);
    }
    expect(run.wakes.map(({ delayMs }) => delayMs)).toEqual([2000, 4000, 8000, 2000]);
    expect([run.watch.position.phase, run.watch.isUnderWay, run.calls]).toEqual(['working', true, []]);
  });

  it('gives up on empty replies after a few tries, and says so once', async () => {
    const run = watched();
    for (let tries = 0; tries < 4; tries++) {
      await run.startTurn();
      await run.endTurn();
      await run.pass(3);
    }
    await run.pass(10 * MINUTE);
    expect([run.wakes.length, run.calls, run.watch.position.phase]).toEqual([3, ['gave-up'], 'failed']);
  });

  it.each([
    ['a reply', (run) => run.endTurn('Done.')],
    ['a call that is its answer', (run) => run.call('', { tool: 'StructuredOutput' }).then(() => run.endTurn())],
    ['a hook that ended the turn', (run) => run.call('make').then(() => run.see({ kind: 'turn-completed' }))],
    ['an error that waiting cannot cure', (run) => run.fail('No credit', false)],
    [
      'an error and then Esc',
      (run) =>
        run
          .fail('529')
          .then(() => run.see())
          .then(() => run.events.emit('userActed', { action: 'cancelled' })),
    ],
  ])('starts no turn after %s', async (_, end) => {
    const run = watched();
    await run.startTurn();
    await end(run);
    await run.pass(MINUTE);
    expect([run.wakes, run.watch.isUnderWay]).toEqual([[], false]);
  });

  describe('when the user types during the wait', () => {
    async function typed(...commands) {
      const run = watched();
      await run.startTurn();
      await run.fail('Connection lost');
      await run.pass(2);
      for (const text of commands) {
        await run.events.emit('userActed', { action: text === 'Esc' ? 'cancelled' : 'sent' });
        if (!text.startsWith('/')) continue;
        await run.see({ kind: 'note', status: 'waiting', waitingFor: 'dialog open' });
        await run.pass(2);
        if (text === '/rewind') run.live.keys.choseAt = Date.now();
        await run.see({ kind: 'note', status: 'idle' });
      }
      await run.pass(30);
      return run;
    }

    it('tries again after a panel in which nothing was chosen', async () => {
      expect((await typed('/usage')).wakes).toHaveLength(2);
    });

    it.each([
      [['/rewind'], ['error']],
      [['!a shell command', '/status'], ['error']],
      [['Esc', '/status'], []],
    ])('does not try again after %j, and calls for %j once they are away', async (commands, calls) => {
      const run = await typed(...commands);
      expect(run.calls).toEqual([]);
      await run.pass(10 * MINUTE);
      expect([run.wakes.length, run.calls]).toEqual([1, calls]);
    });
  });

  it.each([true, false])('ends a session for waiting only if it is unseen (%s)', async (isUnseen) => {
    const run = watched({ isUnseen, keepGoingHours: 0.1 });
    await run.startTurn();
    await run.pass(5 * MINUTE);
    vi.setSystemTime(Date.now() + 12 * 3_600_000);
    await run.pass(30);
    expect([run.calls, run.claude.quit.mock.calls.length]).toEqual([[], 0]);
    await run.pass(20 * MINUTE);
    expect([run.calls, run.claude.quit.mock.calls.length > 0]).toEqual([['gave-up'], isUnseen]);
  });
});

describe('a run with no terminal that has yet to take its prompt', () => {
  const starting = () => watched({ isUnseen: true, unseenIdleMinutes: 0, args: ['my request'] });

  it('is not taken for idle, and the user is called once a dialog must be holding it', async () => {
    const run = starting();
    await run.see({ kind: 'hook' }, { kind: 'note', status: 'idle' });
    await run.pass(25);
    expect([run.calls, run.watch.position.phase]).toEqual([[], 'working']);
    await run.pass(10 * MINUTE);
    expect([run.calls, run.claude.quit.mock.calls]).toEqual([['dialog'], []]);
  });

  it('is ended if it has no session that anyone could join, as at the picker', async () => {
    const run = starting();
    for (let second = 0; second < MINUTE; second++) {
      await run.watch.look(undefined);
      vi.advanceTimersByTime(1000);
    }
    expect([run.calls, run.claude.quit.mock.calls]).toEqual([[], [[]]]);
  });
});

it.each([
  ['a Stop hook has sent the agent back', ['reply', 'stopping', 'sent-back']],
  ['a typed-ahead prompt has left the queue', ['reply', 'stopping', 'turn-completed', 'queue-emptied', 'request']],
])('has work for a restart to go on with when %s', async (_, kinds) => {
  const run = watched();
  await run.startTurn();
  await run.see(...kinds.map((kind) => ({ kind })));
  expect(run.watch.isUnderWay).toBe(true);
});

describe('calling the user', () => {
  const ask = (run, command) =>
    run.see({ kind: 'dialog-opened', call: { tool: 'Bash', input: { command } } }, { kind: 'note', status: 'waiting' });

  it('waits until no key has been pressed for a while, and calls once for each dialog', async () => {
    const run = watched();
    await run.startTurn();
    await ask(run, './first');
    await run.pass(100);
    run.pressKey();
    await run.pass(100);
    expect(run.calls).toEqual([]);
    await run.pass(10 * MINUTE);
    expect([run.calls, run.watch.position.reason]).toEqual([['dialog'], 'Waiting for permission: Bash ./first']);
    await ask(run, './second');
    await run.pass(5);
    expect(run.calls).toEqual(['dialog', 'dialog']);
  });

  it('does not tell of an end that the user has seen', async () => {
    const run = watched();
    await run.startTurn();
    await run.endTurn('Done.');
    run.pressKey();
    await run.pass(10 * MINUTE);
    expect(run.calls).toEqual([]);
  });

  it('is not held back by a server, which still keeps an unseen run open', async () => {
    const run = watched({ isUnseen: true, unseenIdleMinutes: 0 });
    await run.startTurn();
    await run.events.emit('commands', { awaited: 1 });
    await run.endTurn('The server is up.');
    await run.pass(15);
    expect(run.calls).toEqual(['finished']);
    await run.pass(60 * MINUTE);
    expect([run.calls, run.claude.quit.mock.calls]).toEqual([['finished'], []]);
  });

  it('tells of the same call failing 20 times in a row, and stops nothing', async () => {
    const run = watched({ isUnseen: true, unseenIdleMinutes: 0 });
    const failTimes = async (times, command) => {
      for (let n = 0; n < times; n++) await run.call(command, { isError: true });
      await run.pass(5);
    };
    await run.startTurn();
    await failTimes(19, 'make');
    await failTimes(19, 'npm test');
    expect(run.calls).toEqual([]);
    await failTimes(1, 'npm test');
    await failTimes(30, 'npm test');
    expect([run.calls, run.claude.quit.mock.calls]).toEqual([['stuck'], []]);
    expect(run.watch.position.reason).toContain('Bash npm test');
    await run.call('npm test');
    await run.pass(1);
    expect(run.watch.position.phase).toBe('working');
  });

  it('tells of 30 silent minutes, unless a subagent is still writing', async () => {
    const run = watched();
    const path = run.session.sidePath('subagents/agent-a1.jsonl');
    mkdirSync(dirname(path), { recursive: true });
    await run.startTurn();
    await run.write({ kind: 'tool-call', toolUseId: 'a', tool: 'Agent', input: { description: 'a survey' } });
    await run.pass(20 * MINUTE);
    writeFileSync(path, 'more');
    utimesSync(path, new Date(), new Date());
    await run.pass(25 * MINUTE);
    expect(run.calls).toEqual([]);
    await run.pass(7 * MINUTE);
    expect([run.calls, run.watch.position.reason]).toEqual([['stuck'], 'Silent for 30 minutes, in: Agent a survey']);
  });
});

describe('a wake-up from before a restart', () => {
  const restarted = () =>
    watched({
      isUnseen: true,
      unseenIdleMinutes: 0,
      restart: { launch: { wakeUp: { at: Date.now() + 600_000, prompt: '/loop check' } } },
    });

  it('keeps the run open, and starts its turn on time', async () => {
    const run = restarted();
    await run.pass(9 * MINUTE);
    expect([run.wakes, run.claude.quit.mock.calls, run.watch.isUnderWay]).toEqual([[], [], false]);
    await run.pass(MINUTE + 2);
    expect(run.wakes).toMatchObject([{ reason: 'wake-up' }]);
    expect(run.live.outbox.tell).toHaveBeenCalledWith(expect.stringContaining('/loop check'));
  });

  it('is cancelled by Esc, as it would have been before', async () => {
    const run = restarted();
    await run.events.emit('userActed', { action: 'cancelled' });
    await run.pass(11 * MINUTE);
    expect(run.wakes).toEqual([]);
  });
});
