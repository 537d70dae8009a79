import { existsSync } from 'node:fs';
import type { SessionFolder } from '../store/session-folder.ts';
import { readLines } from '../system/fs/lines.ts';
import type { Query } from '../system/text/query.ts';
import type { Passage } from './passages.ts';
import { OFF_BRANCH, passageOf, refOf } from './passages.ts';
import { sourcesOf, walkSource } from './sources.ts';

export type Hit = {
  sessionId: string;
  source: string;
  at: string | null;
  excerpt: string;
  /** The reference with which `around` shows the hit in its context. */
  ref: string;
  score: number;
};

export type SearchOptions = {
  skips?(passage: Passage): boolean;
  /** Leaves out the reports and the checkpoint, which are made from the transcripts and keep text since masked there. */
  onlyTranscripts?: boolean;
  /** A record on the branch that counts as live. */
  anchor?: string;
  /** The hits in sessions searched before. A fork or a move copies records, and each is to be reported once. */
  found?: Set<string>;
};

const OFF_BRANCH_COST = 0.25;

/** Searches a session's whole history, and the files beside it. Oldest first. */
export async function* searchSession(
  folder: SessionFolder,
  query: Query,
  options: SearchOptions = {},
): AsyncGenerator<Hit> {
  const { sessionId } = folder;
  const { skips, anchor, onlyTranscripts, found = new Set() } = options;
  const wants = (line: Buffer): boolean => query.mayMatchJson(line.toString());
  for (const source of await sourcesOf(folder, { onlyTranscripts })) {
    if (!source.isTranscript) {
      yield* searchText(sessionId, source.paths, source.name, query);
      continue;
    }
    const seen = new Set<string>();
    for await (const { id, entries, at = null, isLive, isAside } of walkSource(folder, source, { anchor, wants })) {
      for (const passage of entries.flatMap((entry) => passageOf(entry) ?? [])) {
        const match = skips?.(passage) ? undefined : query.match(passage.text);
        // Claude Code records some things twice, such as a notice before and after its time in the queue.
        const key = `${passage.source}${match?.excerpt}`;
        if (!match || seen.has(key) || found.has(`${id}${at}${key}`)) continue;
        seen.add(key);
        found.add(`${id}${at}${key}`);
        yield {
          sessionId,
          source: `${source.name || (isAside ? 'subagent: ' : '')}${passage.source}${isLive ? '' : OFF_BRANCH}`,
          at,
          excerpt: match.excerpt,
          ref: refOf(id),
          score: match.closeness + passage.weight - (isLive ? 0 : OFF_BRANCH_COST),
        };
      }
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
    let line = 0;
    for await (const { bytes } of readLines(path)) {
      line++;
      const match = query.match(bytes.toString());
      if (match)
        yield { sessionId, source, at: null, excerpt: match.excerpt, ref: `${source}:${line}`, score: match.closeness };
    }
  }
}

/** Keeps the best `limit` of any number of hits. Of equal ones, it keeps those added first. */
export class BestHits {
  total = 0;
  private kept: Hit[] = [];

  constructor(private readonly limit: number) {}

  get best(): Hit[] {
    return this.kept.toSorted((a, b) => b.score - a.score).slice(0, this.limit);
  }

  add(hit: Hit): void {
    this.total++;
    if (this.kept.push(hit) > 2 * this.limit) this.kept = this.best;
  }
}
