import * as z from 'zod/mini';
import type { Entry } from '../claude/transcript/entries.ts';
import type { TranscriptRecord } from '../claude/transcript/records.ts';
import { head } from '../system/text/plain.ts';

/** No brief has room for more of one request than this. */
const REQUEST_LIMIT = 10_000;
export const LATEST_REQUESTS = 5;
const CHANGED_FILES = 100;

const requestSchema = z.object({ text: z.string(), length: z.int(), at: z.optional(z.string()) });

export const digestSchema = z.object({
  cwd: z.optional(z.string()),
  title: z.optional(z.object({ text: z.string(), byUser: z.boolean() })),
  firstRequest: z.optional(requestSchema),
  /** Oldest first. */
  latestRequests: z.array(requestSchema),
  /** The most recently changed last. */
  changedFiles: z.array(z.object({ path: z.string(), at: z.optional(z.string()) })),
  todos: z.array(z.object({ id: z.optional(z.string()), text: z.string(), status: z.string() })),
  todosChangedAt: z.optional(z.string()),
  contextTokens: z.number(),
  compactions: z.int(),
  /** The error that the latest compaction took for its summary. */
  failedSummary: z.optional(z.string()),
  activeAt: z.optional(z.string()),
});

/** What a transcript amounts to, in bounded space, so that nobody has to read it twice. */
export type Digest = z.infer<typeof digestSchema>;
export type UserRequest = z.infer<typeof requestSchema>;

export function emptyDigest(): Digest {
  return { latestRequests: [], changedFiles: [], todos: [], contextTokens: 0, compactions: 0 };
}

export function addToDigest(digest: Digest, record: TranscriptRecord, entries: Entry[]): void {
  digest.cwd ??= record.cwd;
  if (entries.length > 0) digest.activeAt = record.timestamp ?? digest.activeAt;
  for (const entry of entries) addEntry(digest, entry, record.timestamp);
}

function addEntry(digest: Digest, entry: Entry, at: string | undefined): void {
  switch (entry.kind) {
    case 'request': {
      // A slice would keep the whole of a huge prompt in memory.
      const request = { text: structuredClone(head(entry.text, REQUEST_LIMIT)), length: entry.text.length, at };
      digest.firstRequest ??= request;
      digest.latestRequests = [...digest.latestRequests, request].slice(-LATEST_REQUESTS);
      break;
    }
    case 'file-changed': {
      const others = digest.changedFiles.filter(({ path }) => path !== entry.path);
      digest.changedFiles = [...others, { path: entry.path, at }].slice(-CHANGED_FILES);
      break;
    }
    case 'todos':
      digest.todos = entry.todos.filter(({ status }) => status !== 'completed');
      digest.todosChangedAt = at;
      break;
    case 'todo-changed':
      changeTodo(digest, entry);
      digest.todosChangedAt = at;
      break;
    case 'title':
      if (entry.byUser || !digest.title?.byUser) digest.title = { text: entry.text, byUser: entry.byUser };
      break;
    case 'usage':
      digest.contextTokens = entry.contextTokens;
      break;
    case 'summary':
      digest.failedSummary = entry.error;
      break;
    case 'boundary':
      digest.compactions++;
      digest.contextTokens = 0;
      break;
  }
}

function changeTodo(digest: Digest, { id, text, status }: Extract<Entry, { kind: 'todo-changed' }>): void {
  const known = digest.todos.find((todo) => todo.id === id);
  if (status === 'completed' || status === 'deleted') digest.todos = digest.todos.filter((todo) => todo !== known);
  else if (known) Object.assign(known, { text: text ?? known.text, status: status ?? known.status });
  else if (text) digest.todos.push({ id, text, status: status ?? 'pending' });
}
