import { crc32 } from 'node:zlib';
import { cutInTheMiddle } from '../../system/text/cut.ts';
import { shortHash } from '../../system/text/hash.ts';
import { CHECKPOINT_TOOL } from '../own-tools.ts';
import type { Digest } from './digest.ts';
import { digestOf } from './digest.ts';
import type { Entry } from './entries.ts';
import type { VerdictState } from './request-verdicts.ts';
import { RequestVerdicts } from './request-verdicts.ts';
import type { Step } from './steps.ts';
import { readStep } from './steps.ts';
import type { TreeState } from './tree.ts';
import { LOOSE, Tree } from './tree.ts';

/** Where a line stood, and its checksum, by which a later edit of it shows. */
export type Place = [offset: number, length: number, checksum: number];

/** What a digest needs of one record. `place` is set while the text must be that of the transcript's own line. */
export type Note = { at?: string; entries: Entry[]; place?: Place };

/** Unless `whole`, huge strings are abridged. */
export type WalkOptions = { anchor?: string; wants?(line: Buffer): boolean; whole?: boolean };

export type WalkedStep = Step & { id: string; isLive: boolean };

export type ConversationState = {
  tree: TreeState;
  notes: [node: number, note: Note][];
  titles: { byUser?: Note; generated?: Note };
  verdicts: VerdictState;
  /** The nodes whose notes hold a reply. */
  replies: number[];
  latest: {
    cwd?: string;
    workDir?: string;
    branch?: string;
    isHeadless?: boolean;
    owns?: string[];
    activeAt?: string;
    messageId?: string;
    replyId?: string;
    contextTokens: number;
  };
};

/** No brief has room for more of one request than this. */
const REQUEST_LIMIT = 10_000;
const REPLY_LIMIT = 2000;
/** Enough to find the last live one after a rewind. */
const KEPT_REPLIES = 20;

/**
 * A transcript as a tree of records, each taken once. It grows a line at a time and holds only links and short notes;
 * `walk` gives every record whole, with the branch that it is on.
 */
export class Conversation {
  private readonly tree: Tree;
  private readonly notes: Map<number, Note>;
  private readonly titles: ConversationState['titles'];
  private readonly verdicts: RequestVerdicts;
  private replies: number[];
  readonly latest: ConversationState['latest'];

  constructor(state?: ConversationState) {
    this.tree = new Tree(state?.tree);
    this.notes = new Map(state?.notes);
    this.titles = state?.titles ?? {};
    this.verdicts = new RequestVerdicts(state?.verdicts);
    this.replies = state?.replies ?? [];
    this.latest = state?.latest ?? { contextTokens: 0 };
  }

  get state(): ConversationState {
    return {
      tree: this.tree.state,
      notes: [...this.notes],
      titles: this.titles,
      verdicts: this.verdicts.state,
      replies: this.replies,
      latest: this.latest,
    };
  }

  /** False for a record that was taken before. Its present text then replaces the earlier, unless it has none. */
  add(step: Step, line: Buffer, offset?: number): boolean {
    if (step.isAside || (!step.id && step.entries.length === 0)) return false;
    const id = idOf(step);
    const known = this.tree.find(id);
    const node = known ?? this.addNode(id, step);
    const entries = step.entries.flatMap(toNote);
    const hasText = entries.some(({ kind }) => kind !== 'file-changed');
    const place: Place | undefined = hasText && offset !== undefined ? [offset, line.length, crc32(line)] : undefined;
    const note = { at: step.at, entries, place };
    const [title] = entries.filter((entry) => entry.kind === 'title');
    if (title) this.titles[title.byUser ? 'byUser' : 'generated'] = note;
    else if (entries.length > 0 && step.hasContent) this.notes.set(node, note);
    else if (step.hasContent) this.notes.delete(node);
    if (entries.some(({ kind }) => kind === 'reply')) this.keepLatestReplies(node);
    return known === undefined;
  }

  /** The lines whose text a digest can quote. */
  places(): Place[] {
    return this.allNotes().flatMap(({ place }) => (place ? [place] : []));
  }

  /** Before the file is read again from its start. What it no longer has is kept, and has no place. */
  forgetPlaces(): void {
    for (const note of this.allNotes()) note.place = undefined;
  }

  /** What the live branch amounts to. `anchor` is a record known to be on it, where two terminals share the file. */
  digest(anchor?: string): Digest {
    const isLive = this.liveNodes(anchor);
    const settled = this.verdicts.settle();
    const notes = [...this.notes].map(([node, { at, entries }]) => ({
      node,
      at,
      id: this.tree.state.ids[node] ?? '',
      entries: settled(node, entries),
      isLive: isLive[node] === 1,
    }));
    const title = (this.titles.byUser ?? this.titles.generated)?.entries.find((entry) => entry.kind === 'title')?.text;
    return { ...digestOf(notes.sort((a, b) => a.node - b.node)), ...this.latest, title };
  }

  /** Whether a record is on the live branch. One that was never added counts as live. */
  isLive(id: string, anchor?: string): boolean {
    return this.liveNodes(anchor)[this.tree.find(id) ?? -1] !== 0;
  }

  /** Reads `lines` again, whole, and yields each record once. One that was never added counts as live. */
  async *walk(
    lines: AsyncIterable<Buffer>,
    { anchor, wants, whole = true }: WalkOptions = {},
  ): AsyncGenerator<WalkedStep> {
    const settled = this.verdicts.settle();
    const isLive = this.liveNodes(anchor);
    const seen = new Set<string>();
    for await (const line of lines) {
      const step = (wants?.(line) ?? true) ? readStep(line, { whole }) : undefined;
      if (!step || step.entries.length === 0) continue;
      const id = idOf(step);
      const node = this.tree.find(id) ?? -1;
      if (!seen.has(id)) yield { ...step, id, entries: settled(node, step.entries), isLive: isLive[node] !== 0 };
      seen.add(id);
    }
  }

  private addNode(id: string, step: Step): number {
    const { latest } = this;
    const continuesReply = step.replyId !== undefined && step.replyId === latest.replyId;
    const isAttached = !step.id || continuesReply || step.entries.some(({ kind }) => kind === 'tool-result');
    latest.cwd ??= step.cwd;
    latest.workDir = step.cwd ?? latest.workDir;
    latest.branch = step.branch ?? latest.branch;
    if (step.isMessage) latest.isHeadless = step.isHeadless;
    for (const place of step.owns) if (!latest.owns?.includes(place)) latest.owns = [...(latest.owns ?? []), place];
    latest.replyId = step.replyId ?? latest.replyId;
    if (step.entries.length > 0) latest.activeAt = step.at ?? latest.activeAt;
    for (const entry of step.entries) {
      if (entry.kind === 'usage') latest.contextTokens = entry.contextTokens;
      if (entry.kind === 'boundary') latest.contextTokens = 0;
    }
    // A line with no id belongs to the latest message: the record just before it may be a side note that leads nowhere.
    const node = this.tree.add(id, step.id ? step.follows : latest.messageId ? [latest.messageId] : [], isAttached);
    if (step.isMessage) latest.messageId = step.id;
    this.verdicts.note(node, this.tree.state.parents[node], step.entries);
    return node;
  }

  private keepLatestReplies(node: number): void {
    this.replies = [...new Set([...this.replies, node])].sort((a, b) => a - b);
    for (const old of this.replies.splice(0, this.replies.length - KEPT_REPLIES)) {
      const note = this.notes.get(old);
      const entries = note?.entries.filter(({ kind }) => kind !== 'reply') ?? [];
      if (entries.length > 0) this.notes.set(old, { ...note, entries });
      else this.notes.delete(old);
    }
  }

  private liveNodes(anchor: string | undefined): Uint8Array {
    const { tree } = this;
    return tree.branchTo(tree.leafBelow(anchor === undefined ? undefined : tree.find(anchor)));
  }

  private allNotes(): Note[] {
    return [...this.notes.values(), ...Object.values(this.titles)];
  }
}

function idOf(step: Step): string {
  return step.id ?? LOOSE + shortHash(`${step.at}${JSON.stringify(step.entries)}`);
}

/** The part of an entry that a digest can use, if any. */
function toNote(entry: Entry): Entry[] {
  switch (entry.kind) {
    case 'request':
    case 'possible-request':
    case 'remark':
      // A slice would keep the whole of a huge prompt in memory.
      return [structuredClone({ ...entry, ...cutInTheMiddle(entry, REQUEST_LIMIT) })];
    case 'reply':
      return [structuredClone({ ...entry, ...cutInTheMiddle(entry, REPLY_LIMIT) })];
    case 'summary':
      return [{ ...entry, text: '' }];
    case 'tool-call':
      return entry.tool === CHECKPOINT_TOOL ? [entry] : [];
    case 'command-call':
      return entry.inBackground ? [entry] : [];
    case 'job-call':
    case 'job-scheduled':
    case 'job-deleted':
    case 'own-prompt':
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
