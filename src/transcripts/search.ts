import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { type Entry, entriesOf } from '../claude/transcript/entries.ts';
import { joinFiles } from '../claude/transcript/join.ts';
import { parseRecord } from '../claude/transcript/records.ts';
import { agentIdOf } from '../claude/transcript/side-files.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { pathsOf, readIndex } from '../store/transcript-index.ts';
import { ifExists } from '../system/errors.ts';
import { isObject } from '../system/fs/json-file.ts';
import { readLines } from '../system/fs/lines.ts';
import type { Query } from '../system/text/query.ts';

export type Hit = { sessionId: string; source: string; at: string | null; excerpt: string; isExact: boolean };

type Skip = (source: string, text: string) => boolean;

/** Searches a session's whole history, every generation of it, and the files beside it. Oldest first. */
export async function* searchSession(folder: SessionFolder, query: Query, skips?: Skip): AsyncGenerator<Hit> {
  const index = await readIndex(folder);
  const { sessionId, transcript } = folder;
  yield* searchRecords(sessionId, pathsOf(transcript, index.generations), '', query, skips);
  for (const [name, generations] of Object.entries(index.side)) {
    const paths = pathsOf(transcript, generations);
    if (name.endsWith('.jsonl')) yield* searchRecords(sessionId, paths, `subagent ${agentIdOf(name) ?? name}: `, query);
    else if (!name.endsWith('.meta.json')) yield* searchText(sessionId, paths, name, query);
  }
  for (const name of (await ifExists(readdir(folder.path))) ?? []) {
    if (/^(task-.*|current-task)\.md$/.test(name)) yield* searchText(sessionId, [join(folder.path, name)], name, query);
  }
}

async function* searchRecords(
  sessionId: string,
  paths: string[],
  label: string,
  query: Query,
  skips?: Skip,
): AsyncGenerator<Hit> {
  const seen = new Set<string>();
  for await (const bytes of joinFiles(paths)) {
    const line = bytes.toString();
    const record = query.mayMatchJson(line) ? parseRecord(line) : undefined;
    for (const entry of record ? entriesOf(record) : []) {
      const [source = '', text] = readable(entry) ?? [];
      const match = text === undefined || skips?.(source, text) ? undefined : query.match(text);
      // Claude Code records some things twice, such as a message before and after its time in the queue.
      if (!match || seen.has(`${source}${match.excerpt}`)) continue;
      seen.add(`${source}${match.excerpt}`);
      yield { sessionId, source: `${label}${source}`, at: record?.timestamp ?? null, ...match };
    }
  }
}

export async function* searchText(
  sessionId: string,
  paths: string[],
  source: string,
  query: Query,
): AsyncGenerator<Hit> {
  for (const path of paths.filter((each) => existsSync(each))) {
    for await (const { bytes } of readLines(path)) {
      const match = query.match(bytes.toString());
      if (match) yield { sessionId, source, at: null, ...match };
    }
  }
}

function readable(entry: Entry): [source: string, text: string] | undefined {
  switch (entry.kind) {
    case 'request':
      return ['user', entry.text];
    case 'reply':
      return ['assistant', entry.text];
    case 'tool-call':
      return [`${entry.tool} call`, stringsIn(entry.input).join('\n')];
    case 'tool-result':
      return ['tool result', entry.text];
    case 'task-notice':
      return ['task notice', entry.text];
    case 'summary':
    case 'title':
      return [entry.kind, entry.text];
    default:
      return undefined;
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(stringsIn) : [];
}
