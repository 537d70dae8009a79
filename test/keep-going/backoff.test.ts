import { expect, it } from 'vitest';
import { Backoff } from '../../src/keep-going/backoff.ts';
import { HOUR_MS } from '../../src/system/time.ts';

it('doubles its delay, waits for a limit to lift, and stops at its own limit', () => {
  const backoff = new Backoff(1);
  expect([backoff.next({}, 0), backoff.next({}, 2000), backoff.next({ resetsAt: 600_000 }, 6000)]).toEqual([
    2000, 4000, 599_000,
  ]);
  expect(backoff.next({ resetsAt: HOUR_MS }, 605_000)).toBe(undefined);
  backoff.noteProgress();
  expect(backoff.next({}, HOUR_MS)).toBe(2000);
});
