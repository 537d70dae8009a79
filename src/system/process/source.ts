export type ProcessRow = { pid: number; parent: number; group: number; startTime: string };

/** Stands for a start time or a boot that cannot be looked up, as in a macOS sandbox, where `ps` does not run. */
export const UNKNOWN = 'unknown';

/**
 * All that differs between Linux and macOS. The portable source works on both, so the tests run the two.
 * On macOS an answer costs a child process, and the launcher cannot relay keys while it waits for one. So the
 * synchronous questions are for use at start-up, except `isRunning`, which may be polled.
 */
export type ProcessSource = {
  /** Undefined for a process that is gone or is a zombie. */
  startTime(pid: number): string | undefined;
  /** As `startTime`, without blocking. It also lets `isRunning` answer for this process without a child process. */
  lookUp(pid: number): Promise<string | undefined>;
  isRunning(pid: number, startTime: string): boolean;
  /** As `isRunning`, but it waits for an answer that is still to come, without blocking. */
  confirmRunning(pid: number, startTime: string): Promise<boolean>;
  /** From now on `isRunning` takes a live pid that is new to it for the same process, until `ps` has answered. */
  stopBlocking(): void;
  /** Lets `isRunning` be sure, without a child process, of every process that exists now. */
  refresh(): Promise<void>;
  bootId(): string;
  /** Digits that differ between containers, whose pids mean nothing to each other. */
  pidSpace(): string;
  /** Empty only where processes cannot be listed. */
  list(): Promise<ProcessRow[]>;
  listSync(): ProcessRow[];
  /** The processes that started with `entry` in their environment. macOS hides that of Apple's own programs. */
  withEnvironment(entry: string): Promise<number[]>;
  commandOf(pid: number): Promise<string>;
  stdoutOf(pid: number): Promise<string | undefined>;
  /** The processes whose stdout or stderr is this file. */
  writersOf(path: string): Promise<number[]>;
};
