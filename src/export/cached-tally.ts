// Adds up a piece of work. The sums of a large one are kept, so that the next look reads only what is new.

import { open } from 'node:fs/promises';
import { setFlagsFromString } from 'node:v8';
import { crc32 } from 'node:zlib';
import type { WalkedStep } from '../claude/transcript/conversation.ts';
import type { Digest } from '../claude/transcript/digest.ts';
import { findTranscript } from '../claude/transcript/files.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { readIndex } from '../store/transcript-index.ts';
import { READING, TranscriptReader } from '../store/transcript-reader.ts';
import { cacheFile } from '../system/fs/cache.ts';
import { readLines } from '../system/fs/lines.ts';
import { endOfWholeLines, readRange, withFile } from '../system/fs/ranges.ts';
import { stampOf, statIfExists } from '../system/fs/stamp.ts';
import { shortHash } from '../system/text/hash.ts';
import { sourcesOf, walkSource } from '../transcripts/sources.ts';
import type { DatedFact, SubagentOutcome } from './subagent-outcomes.ts';
import { readSubagentOutcomes, updateSubagentOutcomes } from './subagent-outcomes.ts';
import type { TallyState } from './tally.ts';
import { Tally } from './tally.ts';
import type { PartStep, PartSteps } from './work.ts';
import { subagentsOf, walkWork } from './work.ts';

/** Raise it when `Sums` or the tally changes its meaning. */
const SHAPE = 1;
/** Anything smaller is read as quickly as its cache. */
const WORTH_CACHING_BYTES = 1_000_000;
/** A transcript up to this size is read once and held in memory, for both the sums and the export. */
const MOST_HELD_BYTES = 50_000_000;
const TAIL_BYTES = 512;

/** How far the latest part's transcript was read, with what shows that those bytes are still the same. */
type Bookmark = { offset: number; tailChecksum: number; originalStamp: string; otherFiles: string };

type Sums = {
  bookmark: Bookmark;
  /** The number of requests that the conversation had, and their hash. A rewind or an edit changes that. */
  requests: { count: number; hash: string };
  tally: TallyState;
  /** Claude Code sometimes writes a record again, and it must count once. */
  seen: string[];
  facts: DatedFact[];
  subagentStamps: Record<string, string>;
  subagents: SubagentOutcome[];
};

export type Totals = {
  tally: Tally;
  subagents: SubagentOutcome[];
  digest: Digest;
  /** Gives the whole steps of the main transcripts, any number of times. */
  steps(): PartSteps;
};

/** `parts` come oldest first, and `folder` is the last of them. `needsSteps` says that the caller will ask for `steps`. */
export async function totalsOf(parts: SessionFolder[], folder: SessionFolder, needsSteps: boolean): Promise<Totals> {
  const cache = cacheFile<Sums>('account', READING * 1000 + SHAPE, folder.transcript);
  const path = (await sourcesOf(folder, { onlyTranscripts: true }))[0]?.paths.at(-1);
  const bookmark = await placeBookmark(parts, folder, path);
  const conversation = await TranscriptReader.upToDate(folder);
  const digest = conversation.digest();
  let held: PartStep[] | undefined;
  if (needsSteps && parts.length === 1 && bookmark.offset <= MOST_HELD_BYTES) {
    held = [];
    for await (const step of walkWork(parts, conversation)) held.push(step);
  } else if (needsSteps) {
    // By default V8 lets garbage grow to several times what is in use, which takes a large export past 300 MB.
    setFlagsFromString('--heap-growing-percent=20');
  }
  const walk = (whole: boolean): PartSteps => held ?? walkWork(parts, conversation, { whole });

  async function addWhatIsNew(): Promise<Counter | undefined> {
    const saved = cache.read();
    if (!saved || !path || !(await hasOnlyGrown(path, saved.bookmark, bookmark))) return undefined;
    if (saved.requests.hash !== hashRequests(digest, saved.requests.count)) return undefined;
    const counter = new Counter(saved);
    const requestsBefore = counter.tally.requests.length;
    for await (const step of conversation.walk(linesFrom(path, saved.bookmark.offset), { whole: false }))
      counter.add(step);
    // A line that was counted before can turn out to be a request, such as a message that waited in the queue.
    if (counter.tally.requests.length - requestsBefore !== digest.requests.length - saved.requests.count)
      return undefined;
    await counter.addSubagents(parts);
    counter.subagents = await updateSubagentOutcomes(folder, saved.subagents, counter);
    return counter;
  }

  const counter = (await addWhatIsNew()) ?? (await countEverything(parts, folder, walk(false)));
  const requests = { count: digest.requests.length, hash: hashRequests(digest, digest.requests.length) };
  if (counter.hasNews && bookmark.offset >= WORTH_CACHING_BYTES) cache.write({ bookmark, requests, ...counter.state });
  return { tally: counter.tally, subagents: counter.subagents, digest, steps: () => walk(true) };
}

async function countEverything(parts: SessionFolder[], folder: SessionFolder, steps: PartSteps): Promise<Counter> {
  const counter = new Counter();
  let hasInlineSubagents = false;
  for await (const step of steps) {
    counter.add(step);
    hasInlineSubagents ||= step.isAside;
  }
  await counter.addSubagents(parts);
  // In the usual case the counter has all that the main transcript says of subagents, so it need not be read again.
  counter.subagents =
    parts.length > 1 || hasInlineSubagents
      ? await readSubagentOutcomes(parts)
      : await updateSubagentOutcomes(folder, [], counter);
  return counter;
}

/** Feeds a tally with each record once, and notes which subagents there is news of. */
class Counter {
  readonly tally: Tally;
  readonly facts: DatedFact[];
  readonly changed = new Set<string>();
  subagents: SubagentOutcome[] = [];
  hasNews = false;
  private readonly seen: Set<string>;
  private readonly subagentStamps: Record<string, string>;

  constructor(saved?: Sums) {
    this.tally = new Tally(saved?.tally);
    this.facts = saved?.facts ?? [];
    this.seen = new Set(saved?.seen);
    this.subagentStamps = saved?.subagentStamps ?? {};
  }

  get state(): Omit<Sums, 'bookmark' | 'requests'> {
    const { tally, seen, facts, subagentStamps, subagents } = this;
    return { tally: tally.state, seen: [...seen], facts, subagentStamps, subagents };
  }

  add(step: WalkedStep): void {
    // Only a whole reading yields such steps, and the sums must not depend on which reading they came from.
    if (step.entries.every(({ kind }) => kind === 'other' || kind === 'notice') || !this.isFirstSight(step.id)) return;
    if (step.isAside) this.tally.addSubagentStep(step);
    else this.tally.add(step);
    for (const fact of step.isAside ? [] : step.subagents) {
      // Every tool result could concern a subagent, and nearly none does.
      if (fact.onlyIfKnown && !this.facts.some(([known]) => isSameSubagent(known, fact))) continue;
      this.facts.push([fact, step.at]);
      if (fact.agentId) this.changed.add(fact.agentId);
    }
  }

  async addSubagents(parts: SessionFolder[]): Promise<void> {
    for (const [id, { folder, source }] of await subagentsOf(parts)) {
      const stamp = source.paths.map(stampOf).join();
      if (this.subagentStamps[id] === stamp) continue;
      this.subagentStamps[id] = stamp;
      this.changed.add(id);
      this.hasNews = true;
      for await (const step of walkSource(folder, source, { whole: false }))
        if (this.isFirstSight(`${id} ${step.id}`)) this.tally.addSubagentStep(step);
    }
  }

  private isFirstSight(id: string): boolean {
    if (this.seen.has(id)) return false;
    this.seen.add(id);
    this.hasNews = true;
    return true;
  }
}

function isSameSubagent(a: DatedFact[0], b: DatedFact[0]): boolean {
  return (['toolUseId', 'agentId', 'paneName'] as const).some((key) => a[key] !== undefined && a[key] === b[key]);
}

async function placeBookmark(
  parts: SessionFolder[],
  folder: SessionFolder,
  path: string | undefined,
): Promise<Bookmark> {
  const originalStampOf = async ({ sessionId }: SessionFolder): Promise<string> =>
    stampOf((await findTranscript(sessionId))?.path ?? '') ?? '';
  // The mirror starts a new generation whenever saved bytes change in the original.
  const others = (await readIndex(folder)).generations.map(({ file }) => file);
  for (const earlier of parts.slice(0, -1)) others.push(earlier.sessionId, await originalStampOf(earlier));
  const size = (path && statIfExists(path)?.size) || 0;
  const offset = path && size > 0 ? await withFile(open(path, 'r'), (file) => endOfWholeLines(file, 0, size)) : 0;
  return {
    offset,
    tailChecksum: path && offset > 0 ? await checksumBefore(path, offset) : 0,
    originalStamp: await originalStampOf(folder),
    otherFiles: others.join(),
  };
}

async function hasOnlyGrown(path: string, before: Bookmark, now: Bookmark): Promise<boolean> {
  if (now.otherFiles !== before.otherFiles || now.offset < before.offset) return false;
  // A file that was written to and has not grown was edited.
  if (now.offset === before.offset) return now.originalStamp === before.originalStamp;
  return (await checksumBefore(path, before.offset)) === before.tailChecksum;
}

function checksumBefore(path: string, offset: number): Promise<number> {
  return withFile(open(path, 'r'), async (file) =>
    crc32(await readRange(file, Math.max(0, offset - TAIL_BYTES), offset)),
  );
}

function hashRequests({ requests }: Digest, count: number): string {
  return shortHash(JSON.stringify(requests.slice(0, count)));
}

async function* linesFrom(path: string, start: number): AsyncGenerator<Buffer> {
  for await (const { bytes } of readLines(path, { start })) yield bytes;
}
