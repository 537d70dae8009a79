import { withTimeout } from '../time.ts';
import { hiddenDescriptors } from './descriptors.ts';
import { sendSignal } from './identity.ts';

export type Finished = { exitCode: number | undefined; stdout: string; stderr: string; timedOut: boolean };

const OUTPUT_LIMIT = 1_000_000;

/** Runs a program in a process group of its own, which is killed whole when time is up. */
export async function runProgram(
  file: string,
  args: string[],
  options: { cwd: string; timeoutMs: number; input?: string; env?: NodeJS.ProcessEnv; outputLimit?: number },
): Promise<Finished> {
  const { execa } = await import('execa');
  const { cwd, timeoutMs, input = '', env = process.env } = options;
  const stdio = ['pipe', 'pipe', 'pipe', ...hiddenDescriptors()] as unknown as ['pipe', 'pipe', 'pipe'];
  const child = execa(file, args, {
    cwd,
    env,
    extendEnv: false,
    input,
    stdio,
    detached: true,
    reject: false,
    maxBuffer: options.outputLimit ?? OUTPUT_LIMIT,
    stripFinalNewline: false,
  });
  // execa's own time limit does not end the wait while a grandchild holds a pipe.
  const result = await withTimeout(timeoutMs, child);
  if (result)
    return {
      exitCode: result.exitCode,
      stdout: result.stdout,
      stderr: result.stderr || (result.originalMessage ?? ''),
      timedOut: false,
    };
  if (child.pid) sendSignal(-child.pid, 'SIGKILL');
  return { exitCode: undefined, stdout: '', stderr: '', timedOut: true };
}
