import { existsSync, mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';
import { type Exit, signalNamed } from '../system/process/exit.ts';
import { findPrograms } from '../system/process/find-program.ts';
import type { Program } from './child.ts';

const PID_POLL_MS = 5;

/** Our side of config/session-leader.bash, which runs the program as a job that can be stopped. */
export type Job = {
  leader: Program;
  pid(leaderExited: Promise<unknown>): Promise<number | undefined>;
  /** True once for each time that the job stops. */
  takeStop(): boolean;
  exitOf(leaderExit: Exit): Exit;
};

export function prepareJob({ file, args, env }: Program, scratchDir: string): Job {
  const [bash] = findPrograms('bash', `/bin:${env.PATH}`);
  if (!bash) throw new SafeError('NO_BASH', 'There is no bash on PATH.', { hint: 'Install bash.' });
  const notes = join(scratchDir, 'job');
  mkdirSync(notes);
  // -p keeps bash from acting on BASH_ENV, SHELLOPTS and exported functions. It passes them on, but rewrites SHELLOPTS.
  const restoring = env.SHELLOPTS === undefined ? [] : ['/usr/bin/env', `SHELLOPTS=${env.SHELLOPTS}`];
  // As a file, the script would get no word from bash of a death by signal.
  const script = readFileSync(packageFile('config/session-leader.bash'), 'utf8').replace(/^ *#.*\n/gm, '');
  const options = ['--norc', '--noediting', '-p', '-i', '+H', '+o', 'history', '-c', script, 'claude-safe'];
  return {
    leader: { file: bash, args: [...options, notes, ...restoring, file, ...args], env },
    async pid(leaderExited) {
      const gaveUp = leaderExited.then(() => true);
      do {
        const pid = Number(ifExistsSync(() => readFileSync(join(notes, 'pid'), 'utf8')));
        if (pid > 0) return pid;
      } while (!(await Promise.race([gaveUp, sleep(PID_POLL_MS, false)])));
      return undefined;
    },
    takeStop() {
      const hasStopped = existsSync(join(notes, 'stopped'));
      if (hasStopped) rmSync(join(notes, 'stopped'));
      return hasStopped;
    },
    exitOf(exit) {
      const signal = 'code' in exit && existsSync(join(notes, 'signalled')) ? signalNamed(exit.code - 128) : undefined;
      return signal ? { signal } : exit;
    },
  };
}
