import type { Exit } from '../system/process/exit.ts';

export type Program = { file: string; args: string[]; env: NodeJS.ProcessEnv };

/** Where a copy of the child's output goes. It must not block. */
export type OutputTap = { output(bytes: Buffer): void; resize(size: Size): void };

export type Size = { columns: number; rows: number };

/** The user's side of a pty, for code that watches keys or types. */
export type Keyboard = {
  onKeys(listener: (bytes: Buffer) => void): void;
  /** Returns the function that removes the listener. */
  onOutput(listener: (bytes: Buffer) => void): () => void;
  /** Runs `work`, holding back the user's keys until it is done so that they cannot mix with what it types. */
  takeOver<T>(work: (type: (text: string) => void) => Promise<T>): Promise<T>;
};

export type Child = {
  /** Undefined if the program ended before it could be identified. */
  pid: Promise<number | undefined>;
  /** Settles once all output has been passed on and the terminal is as it was. */
  exited: Promise<Exit>;
  keyboard?: Keyboard;
};

const FORWARDED_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR2'] as const;

/** Stays in force after the child's end, so that a late signal cannot cut the last snapshot short. */
export function forwardSignals(send: (signal: NodeJS.Signals) => void): void {
  for (const signal of FORWARDED_SIGNALS) process.on(signal, () => send(signal));
}
