import { readdir, rm, unlink, utimes, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasCode, ifExists, SafeError } from '../errors.ts';
import { confirmAlive, identifySelf, type ProcessIdentity } from '../process/identity.ts';
import { nativeSource } from '../process/table.ts';
import { makePrivateDir, PRIVATE_FILE } from './durable.ts';
import { statIfExists } from './stamp.ts';

/** Longer than the first copy of a very large transcript takes. */
const DEFAULT_WAIT_MS = 60_000;
const LONGEST_PAUSE_MS = 100;
const WITHDRAW_AGAIN_MS = 500;

/** A holder in another container cannot be looked up, so it shows that it lives by touching its ticket. */
const TOUCH_MS = 2000;
const UNTOUCHED_MS = 30_000;
/** A ticket's last number is its pid space and then this many digits, a form that the first release reads too. */
const SERIAL_DIGITS = 6;

let serial = 0;

/**
 * Runs `work` while no other caller, in any process, holds the lock named by the folder `dir`. Not re-entrant.
 *
 * Each contender puts a ticket in the folder and holds the lock if it then finds no other live ticket. Tickets name
 * their process, so unlike a lock that expires by age, this one is free at once after `kill -9` and is never taken
 * from a holder that Ctrl-Z has stopped.
 */
export async function withLock<T>(dir: string, work: () => Promise<T>, waitMs: number = DEFAULT_WAIT_MS): Promise<T> {
  const deadline = Date.now() + waitMs;
  await makePrivateDir(dir);
  for (let attempt = 0; ; attempt++) {
    const ticket = newTicket();
    let rival: ProcessIdentity | undefined;
    await writeFile(join(dir, ticket), '', { mode: PRIVATE_FILE });
    const touching = setInterval(
      () => void Promise.allSettled([utimes(join(dir, ticket), new Date(), new Date())]),
      TOUCH_MS,
    ).unref();
    try {
      rival = await findRival(dir, ticket);
      if (!rival) return await work();
    } finally {
      clearInterval(touching);
      await withdraw(dir, ticket);
    }
    if (Date.now() > deadline) {
      throw new SafeError('LOCKED', `Process ${rival.pid} holds the lock ${dir}.`, {
        hint: 'Try again when it is done, or resume it if it is suspended.',
      });
    }
    await sleep(Math.random() * Math.min(2 ** attempt, LONGEST_PAUSE_MS));
  }
}

function newTicket(): string {
  const { pid, startTime, bootId } = identifySelf();
  const number = nativeSource.pidSpace() + String(++serial % 10 ** SERIAL_DIGITS).padStart(SERIAL_DIGITS, '0');
  return [pid, startTime, bootId, number].map((part) => encodeURIComponent(part)).join('+');
}

/**
 * A ticket left behind would hold the lock for as long as we live, so this keeps trying until it is known to be gone.
 * A missing folder is no proof of that: its disk may be unplugged, and will come back with the ticket on it.
 */
async function withdraw(dir: string, ticket: string): Promise<void> {
  let isGone = false;
  try {
    await unlink(join(dir, ticket));
    isGone = true;
  } catch (error) {
    if (!hasCode(error, 'ENOENT')) throw error;
    isGone = (await ifExists(readdir(dir)))?.includes(ticket) === false;
  } finally {
    if (!isGone) setTimeout(() => void Promise.allSettled([withdraw(dir, ticket)]), WITHDRAW_AGAIN_MS).unref();
  }
}

async function findRival(dir: string, ownTicket: string): Promise<ProcessIdentity | undefined> {
  for (const ticket of await readdir(dir)) {
    const holder = ticket === ownTicket ? undefined : readTicket(ticket);
    if (!holder) continue;
    const isElsewhere = holder.pidSpace !== '' && holder.pidSpace !== nativeSource.pidSpace();
    const isTouched = (): boolean => Date.now() - (statIfExists(join(dir, ticket))?.mtimeMs ?? 0) < UNTOUCHED_MS;
    if (isElsewhere ? isTouched() : await confirmAlive(holder)) return holder;
    await rm(join(dir, ticket), { force: true });
  }
  return undefined;
}

function readTicket(name: string): (ProcessIdentity & { pidSpace: string }) | undefined {
  const [, pid, startTime, bootId, number = ''] = /^(\d+)\+([^+]+)\+([^+]+)\+(\d+)$/.exec(name) ?? [];
  if (!pid || !startTime || !bootId) return undefined;
  return {
    pid: Number(pid),
    startTime: decodeURIComponent(startTime),
    bootId: decodeURIComponent(bootId),
    pidSpace: number.slice(0, -SERIAL_DIGITS),
  };
}
