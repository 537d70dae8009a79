import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { pipeline, type Readable, type Transform } from 'node:stream';
import { isatty } from 'node:tty';
import type { EarlyEnd } from '../system/process/exit.ts';
import { type Exit, toExit } from '../system/process/exit.ts';
import { flushStdout } from '../system/text/stdio.ts';
import { withTimeout } from '../system/time.ts';
import type { Child, OutputTap, Program } from './child.ts';

/** How long a silent pipe may stay open after the child's end: something that it started may hold the other end. */
const LINGER_MS = 200;
/** A terminal signals the child as well as us, and we cannot tell that from `kill`. So its own copy gets time to work. */
const KEY_SIGNAL_MS = 2000;

export type DirectOptions = {
  tap?: OutputTap;
  /** Whether a release prints its answer when interrupted changes from one to the next, so we have to watch. */
  mayEndEarly?: boolean;
  /** Takes the output in place of our stdout. */
  keepIn?: Pick<Buffer[], 'push'>;
  /** Changes the output on its way. */
  filter?: Transform;
};

/**
 * Runs the program on our own stdio. Its stdout comes through us only if we have to see it.
 * Not execa, which takes 40 ms to load and would kill the child when we are signalled.
 */
export async function startDirectly(
  { file, args, env, cwd }: Program,
  { tap, mayEndEarly, keepIn, filter }: DirectOptions = {},
): Promise<Child> {
  const named = namedDescriptors({ args, env });
  const further = Array.from({ length: Math.max(2, ...named) - 2 }, (_, index) =>
    named.includes(index + 3) ? index + 3 : 'ignore',
  );
  const stdout = tap || mayEndEarly || keepIn || filter ? 'pipe' : 'inherit';
  const child = spawn(file, args, { env, cwd, stdio: ['inherit', stdout, 'inherit', ...further] });
  const hasTerminal = [0, 1, 2].some((descriptor) => isatty(descriptor));
  // If our reader goes away, the pipeline closes the child's stdout too, and there is nothing more to handle.
  const source = child.stdout && filter ? pipeline(child.stdout, filter, () => {}) : child.stdout;
  const output = source && relay(source, { tap, keepIn });
  const ended = new Promise<Exit>((resolve) => child.once('exit', (code, signal) => resolve(toExit(code, signal))));
  await once(child, 'spawn');
  let earlyEnd: EarlyEnd | undefined;

  function endEarly(ending: EarlyEnd): void {
    earlyEnd = ending;
    output?.hold();
    child.kill('SIGINT');
  }

  return {
    pid: Promise.resolve(child.pid),
    exited: ended.then(async (exit) => {
      await output?.drain(earlyEnd);
      return earlyEnd ? { code: earlyEnd.code } : exit;
    }),
    endEarly: mayEndEarly ? endEarly : undefined,
    signal(signal) {
      if (hasTerminal && (signal === 'SIGINT' || signal === 'SIGQUIT'))
        setTimeout(() => child.kill(signal), KEY_SIGNAL_MS);
      else child.kill(signal);
    },
  };
}

function relay(
  output: Readable,
  { tap, keepIn }: DirectOptions,
): { hold(): void; drain(earlyEnd?: EarlyEnd): Promise<void> } {
  let chunks = 0;
  let hasPrinted = false;
  let held: Buffer[] | undefined;
  const closed = new Promise<true>((resolve) => output.once('close', () => resolve(true)));
  const print = (bytes: Buffer): boolean => {
    hasPrinted = true;
    tap?.output(bytes);
    return keepIn ? keepIn.push(bytes) > 0 : process.stdout.write(bytes);
  };
  output.on('data', (bytes: Buffer) => {
    chunks++;
    if (held) held.push(bytes);
    else if (!print(bytes)) output.pause();
  });
  // When our reader goes away, the child must find its own stdout broken too.
  // With --keep-going, any number of children can follow one another, and each adds its listeners.
  process.stdout.setMaxListeners(0);
  process.stdout.on('drain', () => output.resume()).on('error', () => output.destroy());
  return {
    hold() {
      held = [];
    },
    async drain(earlyEnd) {
      for (let seen = -1; seen !== chunks || output.isPaused(); ) {
        seen = chunks;
        if (await withTimeout(LINGER_MS, closed)) break;
      }
      output.destroy();
      // After an answer, all that follows is Claude Code's word that it killed commands which in fact go on.
      if (earlyEnd && !hasPrinted) print(Buffer.from(earlyEnd.answer(Buffer.concat(held ?? []))));
      await flushStdout();
    },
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
