import { setTimeout as sleep } from 'node:timers/promises';

const PATIENCE_MS = Number(process.env.PATIENCE_SECONDS ?? 60) * 1000;

/** Polls until `probe` gives something truthy, and returns that. `what` may be a function, to describe a late state. */
export async function until<T>(what: string | (() => string), probe: () => T | Promise<T>, ms = PATIENCE_MS) {
  for (const end = Date.now() + ms; Date.now() < end; await sleep(20)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${typeof what === 'string' ? what : what()}`);
}
