import { afterAll, expect, it, vi } from 'vitest';
import { Crashes } from '../../src/keep-going/crashes.ts';

vi.useFakeTimers();
afterAll(() => vi.useRealTimers());

/** How many restarts it allows, of 30 at most. */
function restartsAllowed(crashOf, minutesApart = 0) {
  const crashes = new Crashes();
  for (let n = 0; n < 30; n++) {
    if ('giveUp' in crashes.next({ hasProgress: true, wasCallOpen: true, ...crashOf(n) })) return n;
    vi.advanceTimersByTime(minutesApart * 60_000);
  }
  return 30;
}

it.each([
  ['no progress', 5, () => ({ hasProgress: false }), 0],
  ['one fatal call, after other work each time', 5, () => ({ lastCall: 'Bash ./killer' }), 0],
  ['one fatal call that takes over an hour', 5, () => ({ lastCall: 'Bash make' }), 70],
  ['two fatal calls in turn', 6, (n) => ({ lastCall: `Bash ./killer ${n % 2}` }), 0],
  ['a fatal call that leaves no record', 15, (n) => ({ lastCall: `Bash look ${n}`, wasCallOpen: false }), 1],
  ['work that gets further each time', 30, (n) => ({ lastCall: `Bash step ${n}` }), 10],
  ['rare crashes of a job that polls', 30, () => ({ lastCall: 'Bash ./poll', wasCallOpen: false }), 70],
])('with %s, allows %i restarts', (_, expected, crashOf, minutesApart) => {
  expect(restartsAllowed(crashOf, minutesApart)).toBe(expected);
});

it('warns the agent from the second time that the same call is fatal', () => {
  const crashes = new Crashes();
  const crash = { hasProgress: true, wasCallOpen: true, lastCall: 'Bash ./killer' };
  expect([crashes.next(crash).warning, crashes.next(crash).warning]).toEqual([
    undefined,
    expect.stringContaining('./killer'),
  ]);
});
