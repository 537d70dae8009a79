import { readdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SafeError } from '../errors.ts';
import { identifySelf, isAlive, type ProcessIdentity } from '../process/identity.ts';
import { makePrivateDir, PRIVATE_FILE } from './durable.ts';

/** Longer than the first copy of a very large transcript takes. */
const DEFAULT_WAIT_MS = 60_000;
const LONGEST_PAUSE_MS = 100;

let serial = 0;

/**
 * Runs `work` while no other caller, in any process, holds the lock named by the folder `dir`. Not re-entrant.
 *
 * Each contender puts a ticket in the folder and holds the lock if it then finds no other live ticket. Tickets name
 * their process, so unlike a lock that expires by age, this one is free at once after `kill -9` and is never taken
 * from a holder that Ctrl-Z has stopped.
 */
export async function withLock<T>(dir: string, work: () => Promise<T>, waitMs: number = DEFAULT_WAIT_MS): Promise<T> {
  const { pid, startTime, bootId } = identifySelf();
  const ticket = [pid, startTime, bootId, ++serial].map((part) => encodeURIComponent(part)).join('+');
  const deadline = Date.now() + waitMs;
  await makePrivateDir(dir);
  for (let attempt = 0; ; attempt++) {
    let rival: ProcessIdentity | undefined;
    await writeFile(join(dir, ticket), '', { mode: PRIVATE_FILE });
    try {
      rival = await findRival(dir, ticket);
      if (!rival) return await work();
    } finally {
      await rm(join(dir, ticket), { force: true });
    }
    if (Date.now() > deadline) {
      throw new SafeError('LOCKED', `Process ${rival.pid} holds the lock ${dir}.`, {
        hint: 'Try again when it is done, or resume it if it is suspended.',
      });
    }
    await sleep(Math.random() * Math.min(2 ** attempt, LONGEST_PAUSE_MS));
  }
}

async function findRival(dir: string, ownTicket: string): Promise<ProcessIdentity | undefined> {
  for (const ticket of await readdir(dir)) {
    const holder = ticket === ownTicket ? undefined : readTicket(ticket);
    if (!holder) continue;
    if (isAlive(holder)) return holder;
    await rm(join(dir, ticket), { force: true });
  }
  return undefined;
}

function readTicket(name: string): ProcessIdentity | undefined {
  const [, pid, startTime, bootId] = /^(\d+)\+([^+]+)\+([^+]+)\+\d+$/.exec(name) ?? [];
  if (!pid || !startTime || !bootId) return undefined;
  return { pid: Number(pid), startTime: decodeURIComponent(startTime), bootId: decodeURIComponent(bootId) };
}
