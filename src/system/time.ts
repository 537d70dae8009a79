import { setInterval as every } from 'node:timers/promises';
import pTimeout from 'p-timeout';

export const HOUR_MS = 3_600_000;
export const DAY_MS = 24 * HOUR_MS;

/** Resolves to `undefined` if `work` takes longer than `ms`. The work itself goes on. */
export function withTimeout<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  return pTimeout(work, { milliseconds: Math.max(ms, 1), message: false });
}

/** False if `condition` was still unmet after `limitMs`. */
export async function waitUntil(
  condition: () => boolean | Promise<boolean>,
  limitMs: number,
  pollMs = 10,
): Promise<boolean> {
  const deadline = Date.now() + limitMs;
  if (await condition()) return true;
  for await (const _ of every(pollMs)) {
    if (await condition()) return true;
    if (Date.now() >= deadline) break;
  }
  return false;
}
