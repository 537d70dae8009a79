import { closeSync, fstatSync, openSync, readFileSync, readSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SafeError } from '../system/errors.ts';
import { PRIVATE_FILE } from '../system/fs/durable.ts';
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

export function prepareJob({ file, args, env, cwd }: Program, scratchDir: string): Job {
  const [bash] = findPrograms('bash', `/bin:${env.PATH}`);
  if (!bash) throw new SafeError('NO_BASH', 'There is no bash on PATH.', { hint: 'Install bash.' });
  const path = join(scratchDir, 'job');
  const notes = openSync(path, 'w+', PRIVATE_FILE);
  const read = (): string => {
    const bytes = Buffer.alloc(fstatSync(notes).size);
    return bytes.toString('latin1', 0, readSync(notes, bytes, 0, bytes.length, 0));
  };
  let stopsTaken = 0;
  // -p keeps bash from acting on BASH_ENV, SHELLOPTS and exported functions. It passes them on, but rewrites SHELLOPTS.
  const restoring = env.SHELLOPTS === undefined ? [] : ['/usr/bin/env', `SHELLOPTS=${env.SHELLOPTS}`];
  // As a file, the script would get no word from bash of a death by signal.
  const script = readFileSync(packageFile('config/session-leader.bash'), 'utf8').replace(/^ *#.*\n/gm, '');
  const options = ['--norc', '--noediting', '-p', '-i', '+H', '+o', 'history', '-c', script, 'claude-safe'];
  return {
    leader: { file: bash, args: [...options, path, ...restoring, file, ...args], env, cwd },
    async pid(leaderExited) {
      const gaveUp = leaderExited.then(() => true);
      do {
        const pid = Number(/^@pid (\d+)\n/m.exec(read())?.[1]);
        if (pid > 0) return pid;
      } while (!(await Promise.race([gaveUp, sleep(PID_POLL_MS, false)])));
      return undefined;
    },
    takeStop() {
      const before = stopsTaken;
      stopsTaken = read().match(/^@stopped$/gm)?.length ?? 0;
      return stopsTaken > before;
    },
    exitOf(exit) {
      const hasCommented = !/^@.*\n@ended$/m.test(read());
      closeSync(notes);
      const signal = 'code' in exit && hasCommented ? signalNamed(exit.code - 128) : undefined;
      return signal ? { signal } : exit;
    },
  };
}
