// What the tests of --keep-going share.
import { spawnSync } from 'node:child_process';
import { readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { readText } from './desk.ts';
import { OLDEST } from './pinned.ts';
import { endProcesses, kill } from './processes.ts';
import { until } from './wait.ts';

export const isRestart = ({ last }) => last.includes('was started again. Carry on');
export const kindsIn = async (desk, id) =>
  (await desk.journal(id)).map(({ kind, reason }) => (reason ? `${kind}:${reason}` : kind));

// The oldest version would itself retry for minutes.
export const withoutOwnRetries = (version) => (version === OLDEST ? { CLAUDE_CODE_MAX_RETRIES: '0' } : {});

/** Gives the user a `run-needs-you` hook, and returns the function that waits for a call of it. */
export function phone(desk) {
  const calls = desk.write(join(desk.root, 'calls'), '');
  desk.write(
    join(desk.home, '.claude/hooks/run-needs-you.ts'),
    `import fs from 'node:fs';\nexport default (call) => fs.appendFileSync('${calls}', JSON.stringify(call) + '\\n');`,
  );
  const payloads = () =>
    readText(calls)
      .split('\n')
      .slice(0, -1)
      .map((line) => JSON.parse(line));
  const reasons = () =>
    payloads()
      .map(({ reason }) => reason)
      .join(' ');
  const called = (reason) => until(`a call for ${reason}`, () => reasons().includes(reason) && reasons());
  return Object.assign(called, { payloads });
}

/** Waits until `sessions` has a row that `matches`. Each look starts a process, so they are spaced out. */
export function rowWhere(desk, matches) {
  let rows: unknown[] = [];
  return until(
    () => `a session where ${matches}, among ${JSON.stringify(rows)}`,
    async () => {
      rows = await desk.json('sessions', '--all');
      return rows.find(matches) ?? sleep(300);
    },
  );
}

/**
 * Ends every process of the desk and empties its temporary folder. A power cut ends them at once. A shutdown sends
 * SIGTERM and SIGHUP first, as systemd does, and waits.
 */
export async function reboot(desk, { isShutdown = false } = {}) {
  const pids = desk.processes().map(({ pid }) => pid);
  for (const signal of isShutdown ? ['SIGTERM', 'SIGHUP'] : ['SIGSTOP']) for (const pid of pids) kill(pid, signal);
  if (isShutdown) await until('them to end', () => wakeAll(desk.processes()).length === 0);
  await endProcesses(desk.processes);
  // Claude Code takes even a zombie for the owner of its session.
  await until('them to be reaped', () => spawnSync('ps', ['-p', pids.join()]).status !== 0);
  for (const name of readdirSync(desk.tmp)) rmSync(join(desk.tmp, name), { recursive: true, force: true });
}

/** Claude Code is sometimes left stopped when its shell dies, with or without us. systemd sends SIGCONT for such cases. */
function wakeAll(processes) {
  for (const { pid } of processes) kill(pid, 'SIGCONT');
  return processes;
}
