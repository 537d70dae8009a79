import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { isatty } from 'node:tty';
import { type Exit, toExit } from '../system/process/exit.ts';
import { withTimeout } from '../system/time.ts';
import { type Child, forwardSignals, type OutputTap, type Program } from './child.ts';
import { flushStdout } from './screen.ts';

/** How long a silent pipe may stay open after the child's end: something that it started may hold the other end. */
const LINGER_MS = 200;
/** A terminal signals the child as well as us, and we cannot tell that from `kill`. So its own copy gets time to work. */
const KEY_SIGNAL_MS = 2000;

/**
 * Runs the program on our own stdio. With a `tap`, its stdout comes through us.
 * Not execa, which takes 40 ms to load and would kill the child when we are signalled.
 */
export async function startDirectly({ file, args, env }: Program, tap?: OutputTap): Promise<Child> {
  const named = namedDescriptors({ args, env });
  const further = Array.from({ length: Math.max(2, ...named) - 2 }, (_, index) =>
    named.includes(index + 3) ? index + 3 : 'ignore',
  );
  const child = spawn(file, args, { env, stdio: ['inherit', tap ? 'pipe' : 'inherit', 'inherit', ...further] });
  const hasTerminal = [0, 1, 2].some((descriptor) => isatty(descriptor));
  forwardSignals((signal) => {
    if (hasTerminal && (signal === 'SIGINT' || signal === 'SIGQUIT'))
      setTimeout(() => child.kill(signal), KEY_SIGNAL_MS);
    else child.kill(signal);
  });
  const drain = child.stdout && tap ? relay(child.stdout, tap) : undefined;
  const ended = new Promise<Exit>((resolve) => {
    child.once('exit', (code, signal) => resolve(toExit(code, signal)));
  });
  await once(child, 'spawn');
  const exited = ended.then(async (exit) => {
    await drain?.();
    return exit;
  });
  return { pid: Promise.resolve(child.pid), exited };
}

function relay(output: Readable, tap: OutputTap): () => Promise<void> {
  let chunks = 0;
  const closed = new Promise<true>((resolve) => output.once('close', () => resolve(true)));
  output.on('data', (bytes: Buffer) => {
    chunks++;
    tap.output(bytes);
  });
  output.pipe(process.stdout, { end: false });
  // When our reader goes away, the child must find its own stdout broken too.
  process.stdout.on('error', () => output.destroy());
  return async () => {
    for (let seen = -1; seen !== chunks || output.isPaused(); ) {
      seen = chunks;
      if (await withTimeout(LINGER_MS, closed)) break;
    }
    output.destroy();
    await flushStdout();
  };
}

/** Open descriptors that the caller names for the child, as `<(…)` does. Node would close them, and a pty cannot take them. */
export function namedDescriptors({ args, env }: Pick<Program, 'args' | 'env'>): number[] {
  const inArgs = args.flatMap((word) => /(?:^|=)\/(?:dev|proc\/self)\/fd\/(\d+)$/.exec(word)?.[1] ?? []);
  const inEnv = Object.keys(env).flatMap((name) => (name.endsWith('_FILE_DESCRIPTOR') ? (env[name] ?? []) : []));
  return [...inArgs, ...inEnv]
    .map(Number)
    .filter((descriptor) => descriptor > 2 && existsSync(`/dev/fd/${descriptor}`));
}
