// The short notes that a conversation keeps of each record, from which a digest is made without reading the file again.

import { cutInTheMiddle } from '../../system/text/cut.ts';
import { shorten } from '../../system/text/plain.ts';
import { CHECKPOINT_TOOL } from '../own-tools.ts';
import type { Entry } from './entries.ts';

/** Where a line stood, and its checksum, by which a later edit of it shows. */
export type Place = [offset: number, length: number, checksum: number];

/** What a digest needs of one record. `place` is set while the text must be that of the transcript's own line. */
export type Note = { at?: string; entries: Entry[]; place?: Place };

/** No brief has room for more of one request than this. */
const REQUEST_LIMIT = 10_000;
const REPLY_LIMIT = 2000;
const COMMAND_LIMIT = 200;

export function noteworthyParts(entries: Entry[]): Entry[] {
  const isResult = entries.some(({ kind }) => kind === 'tool-result');
  return entries.flatMap((entry) => (isResult && entry.kind === 'image' ? [] : noteworthyPart(entry)));
}

export function isReply({ kind }: Entry): boolean {
  return kind === 'reply';
}

export function isForegroundCommand(entry: Entry): boolean {
  return entry.kind === 'command-call' && !entry.inBackground;
}

// Cut texts are cloned, because a slice would keep the whole of a huge string in memory.
function noteworthyPart(entry: Entry): Entry[] {
  switch (entry.kind) {
    case 'request':
    case 'possible-request':
    case 'user-command':
    case 'remark':
      return [structuredClone({ ...entry, ...cutInTheMiddle(entry, REQUEST_LIMIT) })];
    case 'reply':
      return [
        entry.text.length <= REPLY_LIMIT ? entry : structuredClone({ ...entry, ...cutInTheMiddle(entry, REPLY_LIMIT) }),
      ];
    case 'summary':
    case 'own-prompt':
      return [{ ...entry, text: '' }];
    case 'image':
      return [{ ...entry, base64: '' }];
    case 'tool-call':
      return entry.tool === CHECKPOINT_TOOL ? [entry] : [];
    case 'command-call':
      return [entry.inBackground ? entry : { ...entry, command: shorten(entry.command, COMMAND_LIMIT) }];
    case 'job-call':
    case 'job-scheduled':
    case 'job-deleted':
    case 'interruption':
    case 'command-backgrounded':
    case 'file-changed':
    case 'todos':
    case 'todo-changed':
    case 'boundary':
    case 'title':
      return [entry];
    default:
      return [];
  }
}
