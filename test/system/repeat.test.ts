import { afterAll, expect, it, vi } from 'vitest';
import { BEAT_MS, repeat } from '../../src/system/repeat.ts';

vi.useFakeTimers();
afterAll(() => vi.useRealTimers());

const passBeats = (beats) => vi.advanceTimersByTimeAsync(beats * BEAT_MS);

it('runs each piece of work at its own period on one timer, which ends with the last of them', async () => {
  const [often, seldom] = [vi.fn(), vi.fn()];
  const stopOften = repeat(BEAT_MS, often);
  const stopSeldom = repeat(1000, seldom);
  expect(vi.getTimerCount()).toBe(1);
  await passBeats(6);
  expect([often.mock.calls.length, seldom.mock.calls.length]).toEqual([6, 2]);

  stopOften();
  await passBeats(3);
  expect([often.mock.calls.length, seldom.mock.calls.length]).toEqual([6, 3]);
  stopSeldom();
  expect(vi.getTimerCount()).toBe(0);
});

it('skips the turns of work that is unfinished, and holds no other work up', async () => {
  let finish: (value?: unknown) => void;
  const slow = vi.fn(() => new Promise((resolve) => (finish = resolve)));
  const quick = vi.fn();
  const stops = [slow, quick].map((work) => repeat(BEAT_MS, work));
  await passBeats(4);
  expect([slow.mock.calls.length, quick.mock.calls.length]).toEqual([1, 4]);

  finish();
  await passBeats(1);
  expect(slow).toHaveBeenCalledTimes(2);
  for (const stop of stops) stop();
});
