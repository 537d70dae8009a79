import type picocolors from 'picocolors';
import { explain, hasCode } from '../system/errors.ts';
import { warn } from '../system/text/stdio.ts';

export type Style = ReturnType<typeof picocolors.createColors>;

export function helpWidth(): number {
  return Math.min(process.stdout.columns || 100, 120);
}

export function writeOut(text: string): void {
  if (text) process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

/** A reader such as `head` closes the pipe once it has seen enough. */
export function exitWhenReaderLeaves(): void {
  process.stdout.on('error', (error) => {
    if (!hasCode(error, 'EPIPE')) throw error;
    process.exit();
  });
}

/** Prints a failure, and returns the exit code for it. */
export function reportFailure(error: unknown): number {
  warn(explain(error));
  return hasCode(error, 'USAGE') ? 2 : 1;
}
