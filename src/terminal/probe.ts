import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { prepareJob } from './job.ts';
import { openPty } from './pty.ts';

/** Runs a program the way Claude Code would be run, and throws unless it found itself on a terminal. */
export async function probePty(): Promise<void> {
  const dir = mkdtempSync(join(tmpdir(), 'claude-safe-'));
  try {
    const job = prepareJob({ file: '/bin/sh', args: ['-c', 'test -t 0 && test -t 1'], env: process.env }, dir);
    const exit = await openPty(job.leader, { columns: 80, rows: 24 }, () => {}).exited;
    if (!('code' in exit) || exit.code !== 0) throw new Error('A program run in a pty did not find a terminal.');
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
