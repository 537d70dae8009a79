import type { Keyboard } from '../claude/screen/keys.ts';
import type { EarlyEnd, Exit } from '../system/process/exit.ts';

export type Program = { file: string; args: string[]; env: NodeJS.ProcessEnv; cwd?: string };

/** Where a copy of the child's output goes. It must not block. */
export type OutputTap = { output(bytes: Buffer): void; resize(size: Size): void };

export type Size = { columns: number; rows: number };

export type Child = {
  /** Undefined if the program ended before it could be identified. */
  pid: Promise<number | undefined>;
  /** Settles once all output has been passed on and the terminal is as it was. */
  exited: Promise<Exit>;
  keyboard?: Keyboard;
  /** Interrupts a -p run that has nothing left to do but wait. */
  endEarly?(ending: EarlyEnd): void;
  signal(signal: NodeJS.Signals): void;
};

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'] as const;

/** Stays in force after the child's end, so that a late signal cannot cut the last snapshot short. */
export function forwardSignals(send: (signal: NodeJS.Signals) => void): void {
  for (const signal of FORWARDED_SIGNALS) process.on(signal, () => send(signal));
}
