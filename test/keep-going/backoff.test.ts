import { afterAll, expect, it, vi } from 'vitest';
import { Backoff } from '../../src/keep-going/backoff.ts';
import { HOUR_MS } from '../../src/system/time.ts';

vi.useFakeTimers();
afterAll(() => vi.useRealTimers());
const error = (more = {}) => ({ kind: 'error', text: '529', ...more });

it('doubles its delay, waits for a limit to lift, and stops at its own limit', () => {
  const backoff = new Backoff(1);
  const delays = [error(), error(), error({ resetsAt: Date.now() + 600_000 })].map(
    (each) => backoff.next(each).delayMs,
  );
  expect(delays).toEqual([2000, 4000, 605_000]);
  vi.advanceTimersByTime(HOUR_MS);
  expect(backoff.next(error()).giveUp).toContain('1 hour');
  backoff.noteProgress();
  expect(backoff.next(error())).toEqual({ delayMs: 2000 });
});

it('does not count time asleep as waiting, even where the steady clock runs on through it', () => {
  const backoff = new Backoff(1);
  backoff.next(error());
  vi.setSystemTime(Date.now() + 12 * HOUR_MS);
  const woken = vi.spyOn(performance, 'now').mockReturnValue(performance.now() + 12 * HOUR_MS);
  expect(backoff.next(error())).toEqual({ delayMs: 4000 });
  woken.mockRestore();
});

it.each(['empty-reply', 'output-limit'])('tries only three more times after an %s', (kind) => {
  const backoff = new Backoff(12);
  const tries = Array.from({ length: 4 }, () => backoff.next({ kind, text: 'no use' }));
  expect(tries.map(({ delayMs, giveUp }) => delayMs ?? giveUp)).toEqual([
    2000,
    4000,
    8000,
    'Gave up after 3 more tries: no use',
  ]);
});
