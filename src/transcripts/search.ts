import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { join } from 'node:path';
import { Conversation } from '../claude/transcript/conversation.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import { joinAsTheyStand } from '../claude/transcript/join.ts';
import { agentIdOf } from '../claude/transcript/side-files.ts';
import { wholeHistory } from '../store/history.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { ifExists } from '../system/errors.ts';
import { isObject } from '../system/fs/json-file.ts';
import { readLines } from '../system/fs/lines.ts';
import type { Query } from '../system/text/query.ts';

export type Hit = { sessionId: string; source: string; at: string | null; excerpt: string; isExact: boolean };

export type SearchOptions = {
  skips?(source: string, text: string): boolean;
  /** Leaves out the reports and the checkpoint, which are made from the transcripts and keep text since masked there. */
  onlyTranscripts?: boolean;
  /** Marks what lies on another branch than the live one. */
  branches?: { conversation: Conversation; anchor: string | undefined };
};

/** Searches a session's whole history, and the files beside it. Oldest first. */
export async function* searchSession(
  folder: SessionFolder,
  query: Query,
  options: SearchOptions = {},
): AsyncGenerator<Hit> {
  const { sessionId } = folder;
  const { main, side } = await wholeHistory(folder, (await findTranscript(sessionId))?.path);
  yield* searchRecords(sessionId, main, '', query, options);
  for (const [name, paths] of side) {
    if (name.endsWith('.jsonl'))
      yield* searchRecords(sessionId, paths, `subagent ${agentIdOf(name) ?? name}: `, query, {});
    else if (!name.endsWith('.meta.json'))
      yield* searchText(sessionId, options.onlyTranscripts ? paths.slice(-1) : paths, name, query);
  }
  for (const name of options.onlyTranscripts ? [] : ((await ifExists(readdir(folder.path))) ?? [])) {
    if (/^(task-.*|current-task)\.md$/.test(name)) yield* searchText(sessionId, [join(folder.path, name)], name, query);
  }
}

async function* searchRecords(
  sessionId: string,
  paths: string[],
  label: string,
  query: Query,
  { skips, branches }: SearchOptions,
): AsyncGenerator<Hit> {
  const seen = new Set<string>();
  const { conversation = new Conversation(), anchor } = branches ?? {};
  const wants = (line: Buffer): boolean => query.mayMatchJson(line.toString());
  for await (const { entries, at = null, isLive } of conversation.walk(joinAsTheyStand(paths), { anchor, wants })) {
    for (const entry of entries) {
      const [source = '', text] = readable(entry) ?? [];
      const match = text === undefined || skips?.(source, text) ? undefined : query.match(text);
      // Claude Code records some things twice, such as a message before and after its time in the queue.
      if (!match || seen.has(`${source}${match.excerpt}`)) continue;
      seen.add(`${source}${match.excerpt}`);
      yield {
        sessionId,
        source: `${label}${source}${isLive ? '' : ' (rewound, or in another terminal)'}`,
        at,
        ...match,
      };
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
    case 'api-error':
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
