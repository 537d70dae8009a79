import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { until } from './wait.ts';

/** The live processes whose environment has `entry`, which they can only have inherited from a desk of ours. */
export function processesWith(entry) {
  if (!existsSync('/proc/self')) return listWithPs(entry);
  return readdirSync('/proc')
    .filter((name) => /^\d+$/.test(name))
    .flatMap((pid) => {
      try {
        if (!readFileSync(`/proc/${pid}/environ`, 'utf8').split('\0').includes(entry)) return [];
        return [
          { pid: Number(pid), command: readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ').trim() },
        ];
      } catch {
        return []; // It ended meanwhile, or is someone else's.
      }
    });
}

function listWithPs(entry) {
  const lines = execFileSync('ps', ['-AEww', '-o', 'pid=,command='], { encoding: 'utf8', maxBuffer: 1e8 }).split('\n');
  return lines
    .filter((line) => `${line} `.includes(` ${entry} `))
    .map((line) => ({ pid: Number.parseInt(line, 10), command: line }));
}

export function kill(pid, signal = 'SIGKILL') {
  try {
    process.kill(pid, signal);
  } catch (error) {
    if (error.code !== 'ESRCH') throw error;
  }
}

/** Two looks in a row, since a process that is in the middle of an exec shows no environment. */
export function endProcesses(list) {
  let emptyLooks = 0;
  return until("the desk's processes to end", () => {
    const left = list();
    for (const { pid } of left) kill(pid);
    emptyLooks = left.length === 0 ? emptyLooks + 1 : 0;
    return emptyLooks === 2;
  });
}

/** Waits until none of these processes has work in hand, several looks in a row. */
export function cameToRest(list) {
  let looks = 0;
  return until('the processes to come to rest', () => {
    const pids = list().map(({ pid }) => pid);
    const states = spawnSync('ps', ['-o', 'stat=', '-p', pids.join()], { encoding: 'utf8' }).stdout;
    looks = /^\s*[RD]/m.test(states) ? 0 : looks + 1;
    return looks === 3;
  });
}
