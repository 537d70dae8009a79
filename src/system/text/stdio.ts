import { printable } from './plain.ts';

export function warn(line: string): void {
  process.stderr.write(`claude-safe: ${printable(line)}\n`);
}

export function flushStdout(): Promise<void> {
  return new Promise((resolve) => process.stdout.write('', () => resolve()));
}
