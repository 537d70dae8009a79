import { open } from 'node:fs/promises';
import { endOfWholeLines, readRange, withFile } from '../../system/fs/ranges.ts';
import { describeCall } from './call-line.ts';
import type { Entry } from './entries.ts';
import { readStep } from './steps.ts';

/** How a transcript ends. `text` is the reply, the error, or the call that has no result yet. */
export type LastTurn = {
  end: 'reply' | 'error' | 'interruption' | 'mid-turn';
  text: string;
  at: string | undefined;
  branch: string | undefined;
};

const ENDS: Partial<Record<Entry['kind'], LastTurn['end']>> = {
  reply: 'reply',
  'api-error': 'error',
  interruption: 'interruption',
  request: 'mid-turn',
  'own-prompt': 'mid-turn',
  'tool-call': 'mid-turn',
  'tool-result': 'mid-turn',
};

/** Reads backwards, so that it costs the same at any size. Undefined if nothing was said. */
export function readLastTurn(path: string): Promise<LastTurn | undefined> {
  return withFile(open(path, 'r'), async (file) => {
    for (let end = (await file.stat()).size; end > 0; ) {
      const start = await endOfWholeLines(file, 0, end - 1);
      const step = readStep(await readRange(file, start, end));
      const entry = step?.isAside ? undefined : step?.entries.findLast(({ kind }) => ENDS[kind]);
      const kind = entry && ENDS[entry.kind];
      if (step && kind) return { end: kind, text: textOf(entry), at: step.at, branch: step.branch };
      end = start;
    }
    return undefined;
  });
}

function textOf(entry: Entry): string {
  if (entry.kind === 'tool-call') return describeCall(entry);
  return entry.kind === 'reply' || entry.kind === 'api-error' ? entry.text : '';
}
