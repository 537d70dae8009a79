import { constants } from 'node:os';

export type Exit = { code: number } | { signal: NodeJS.Signals };

/** Ends this process the way the child ended. */
export function exitLike(exit: Exit): never {
  if ('code' in exit) process.exit(exit.code);
  process.removeAllListeners(exit.signal);
  // SIGUSR1 would start Node's debugger. SIGPIPE is ignored, and so falls through.
  if (exit.signal !== 'SIGUSR1') process.kill(process.pid, exit.signal);
  process.exit(exitCodeOf(exit));
}

export function signalNamed(number: number): NodeJS.Signals | undefined {
  return Object.entries(constants.signals).find(([, value]) => value === number)?.[0] as NodeJS.Signals | undefined;
}

/** From the arguments of a child's `exit` event. */
export function toExit(code: number | null, signal: NodeJS.Signals | null): Exit {
  return signal ? { signal } : { code: code ?? 1 };
}

/** As a shell would give it. */
export function exitCodeOf(exit: Exit): number {
  return 'code' in exit ? exit.code : 128 + constants.signals[exit.signal];
}

/** `answer` is asked only if nothing had been printed, and is given what the child printed once interrupted. */
export type EarlyEnd = { code: number; answer(printed: Buffer): Buffer | string };
