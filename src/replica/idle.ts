// Claude Code adds to a transcript even when a session is only opened or closed. A machine where nothing else happened
// has not gone on, so those lines must not make a fork.

import type { Entry } from '../claude/transcript/entries.ts';
import { isRequestLog, readStep } from '../claude/transcript/steps.ts';
import { NEWLINE } from '../system/fs/lines.ts';

const IDLE_KINDS: Entry['kind'][] = ['cue', 'attachment', 'title', 'turn-over', 'usage', 'command-output'];
const EXIT_COMMAND = /^\/(exit|quit)$/;

/** Whether these whole lines hold nothing that the user or the agent did. A line that cannot be read counts as work. */
export function isIdle(lines: Buffer): boolean {
  for (let start = 0; start < lines.length; ) {
    const end = lines.indexOf(NEWLINE, start) + 1 || lines.length;
    const line = lines.subarray(start, end);
    // Claude Code repeats a line of its log of requests at odd moments, and any real work has lines of its own.
    if (!isRequestLog(line) && !readStep(line)?.entries.every(isIdleEntry)) return false;
    start = end;
  }
  return true;
}

function isIdleEntry(entry: Entry): boolean {
  const isCommand = entry.kind === 'user-command' || entry.kind === 'possible-request';
  return isCommand ? EXIT_COMMAND.test(entry.text.trim()) : IDLE_KINDS.includes(entry.kind);
}
