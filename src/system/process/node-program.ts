import { findPrograms, isExecutable } from './find-program.ts';

/** The Node for our helper programs. The path of our own often holds a version, and an upgrade of Node removes it. */
export function nodeProgram(): string {
  if (isExecutable(process.execPath)) return process.execPath;
  const [onPath = process.execPath] = findPrograms('node');
  return onPath;
}
