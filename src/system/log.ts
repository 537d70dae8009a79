import { appendFileSync, mkdirSync } from 'node:fs';
import { type Logger as PinoLogger, pino } from 'pino';
import { PRIVATE_DIR, PRIVATE_FILE } from './fs/durable.ts';
import { stateDir } from './fs/paths.ts';

export type Logger = PinoLogger;

/** One file a day, shared by all runs. Never the terminal, which belongs to Claude Code. */
export function openLog(level: string, onFault: (error: unknown) => void, onWritten?: () => void): Logger {
  const write = (line: string): void => {
    try {
      mkdirSync(stateDir('logs'), { recursive: true, mode: PRIVATE_DIR });
      appendFileSync(stateDir('logs', `${new Date().toISOString().slice(0, 10)}.log`), line, { mode: PRIVATE_FILE });
      onWritten?.();
    } catch (error) {
      onFault(error);
    }
  };
  return pino({ level, base: { pid: process.pid }, timestamp: pino.stdTimeFunctions.isoTime }, { write });
}
