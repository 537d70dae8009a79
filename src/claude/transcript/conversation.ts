import { crc32 } from 'node:zlib';
import { shortHash } from '../../system/text/hash.ts';
import type { Digest } from './digest.ts';
import { digestOf } from './digest.ts';
import type { Entry } from './entries.ts';
import { LinkOrder } from './link-order.ts';
import type { Note, Place } from './notes.ts';
import { isForegroundCommand, isReply, noteworthyParts } from './notes.ts';
import { questionAnswered } from './questions.ts';
import type { VerdictState } from './request-verdicts.ts';
import { RequestVerdicts } from './request-verdicts.ts';
import type { Step, WholeStep } from './steps.ts';
import { readStep, readWholeStep } from './steps.ts';
import { InlineAgents } from './subagent-files.ts';
import type { TreeState } from './tree.ts';
import { LOOSE, Tree } from './tree.ts';

/** Unless `whole`, huge strings are abridged, and what only a reader needs is left out. */
export type WalkOptions = { anchor?: string; wants?(line: Buffer): boolean; whole?: boolean };

export type WalkedStep = Step & { id: string; isLive: boolean };

export type ConversationState = {
  tree: TreeState;
  notes: [node: number, note: Note][];
  titles: { byUser?: Note; generated?: Note };
  verdicts: VerdictState;
  /** The nodes whose notes hold a recent reply, a recent command, or a reply that asked a question. */
  kept: { replies: number[]; commands: number[]; questions: number[] };
  latest: Pick<Digest, 'cwd' | 'workDir' | 'branch' | 'isHeadless' | 'startedAt' | 'activeAt' | 'contextTokens'> & {
    owns?: string[];
    /** True from a compaction until the model next does something. */
    isJustCompacted?: boolean;
    messageId?: string;
    replyId?: string;
  };
};

/** Enough replies and commands to find the last live ones after a rewind. */
const KEPT_NOTES = 20;

/**
 * A transcript as a tree of records, each taken once. It grows a line at a time and holds only links and short notes;
 * `walk` gives every record whole, with the branch that it is on.
 */
export class Conversation {
  private readonly tree: Tree;
  private readonly notes: Map<number, Note>;
  private readonly titles: ConversationState['titles'];
  private readonly verdicts: RequestVerdicts;
  private readonly kept: ConversationState['kept'];
  readonly latest: ConversationState['latest'];

  constructor(state?: ConversationState) {
    this.tree = new Tree(state?.tree);
    this.notes = new Map(state?.notes);
    this.titles = state?.titles ?? {};
    this.verdicts = new RequestVerdicts(state?.verdicts);
    this.kept = state?.kept ?? { replies: [], commands: [], questions: [] };
    this.latest = state?.latest ?? { contextTokens: 0 };
  }

  get state(): ConversationState {
    return {
      tree: this.tree.state,
      notes: [...this.notes],
      titles: this.titles,
      verdicts: this.verdicts.state,
      kept: this.kept,
      latest: this.latest,
    };
  }

  /** False for a record that was taken before. Its present text then replaces the earlier, unless it has none. */
  add(step: Step, line: Buffer, offset?: number): boolean {
    if (step.isAside || (!step.id && step.entries.length === 0)) return false;
    const id = idOf(step);
    const known = this.tree.find(id);
    const node = known ?? this.addNode(id, step);
    if (!step.id) this.verdicts.followQueue(node, step.entries);
    const entries = noteworthyParts(step.entries);
    const hasText = entries.some(({ kind }) => kind !== 'file-changed');
    const place: Place | undefined = hasText && offset !== undefined ? [offset, line.length, crc32(line)] : undefined;
    const note = { at: step.at, entries, place };
    const [title] = entries.filter((entry) => entry.kind === 'title');
    if (title) this.titles[title.byUser ? 'byUser' : 'generated'] = note;
    else if (entries.length > 0 && step.hasContent) this.notes.set(node, note);
    else if (step.hasContent) this.notes.delete(node);
    if (entries.some(isReply)) this.keepLatest(this.kept.replies, node, isReply);
    if (entries.some(isForegroundCommand)) this.keepLatest(this.kept.commands, node, isForegroundCommand);
    for (const entry of entries) if (entry.kind === 'request' && known === undefined) this.keepQuestion(entry.text);
    return known === undefined;
  }

  /** The lines whose text a digest can quote. */
  places(): Place[] {
    return this.allNotes().flatMap(({ place }) => (place ? [place] : []));
  }

  /** Before the file is read again from its start. What it no longer has is kept, and has no place. */
  forgetPlaces(): void {
    for (const note of this.allNotes()) note.place = undefined;
    this.verdicts.forgetQueue();
  }

  /** What the live branch amounts to. `anchor` is a record known to be on it, where two terminals share the file. */
  digest(anchor?: string): Digest {
    const settled = this.verdicts.settle(this.notes);
    const isLive = this.liveNodes(settled, anchor);
    const notes = [...this.notes].map(([node, { at, entries }]) => ({
      node,
      at,
      id: this.tree.state.ids[node] ?? '',
      entries: settled(node, entries),
      isLive: isLive[node] === 1,
    }));
    const title = (this.titles.byUser ?? this.titles.generated)?.entries.find((entry) => entry.kind === 'title')?.text;
    return {
      ...digestOf(
        notes.sort((a, b) => a.node - b.node),
        this.latest.isJustCompacted,
      ),
      ...this.latest,
      title,
    };
  }

  /** Whether a record is on the live branch itself, and so in the model's context. One that was never added counts as live. */
  isLive(id: string, anchor?: string): boolean {
    return this.tree.branchTo(this.leaf(anchor))[this.tree.find(id) ?? -1] !== 0;
  }

  /** Reads `lines` again, and yields each record once, after its parent. One that was never added counts as live. */
  async *walk(
    lines: AsyncIterable<Buffer>,
    { anchor, wants, whole = true }: WalkOptions = {},
  ): AsyncGenerator<WalkedStep> {
    const settled = this.verdicts.settle(this.notes);
    const isLive = this.liveNodes(settled, anchor);
    const order = new LinkOrder<WalkedStep>();
    const agents = new InlineAgents();
    for await (const line of lines) {
      if (wants?.(line) === false) continue;
      const step: (Step & Partial<WholeStep>) | undefined = whole ? readWholeStep(line) : readStep(line);
      const more = step?.remainder?.filter((part) => typeof part !== 'string') ?? [];
      if (!step || (!step.id && step.entries.length + more.length === 0)) continue;
      const id = idOf(step.id || step.entries.length > 0 ? step : { ...step, entries: more });
      if (order.has(id)) continue;
      if (step.isAside) step.agentId = agents.ownerOf(id, step.follows?.[0], step.agentId);
      const node = this.tree.find(id) ?? -1;
      const entries = [...settled(node, step.entries), ...more];
      // A search sees few of the lines, so it would wait in vain for their parents.
      const walked = Object.assign(step, { id, entries, isLive: isLive[node] !== 0 }, wants && { follows: null });
      for (const next of order.add(walked)) if (next.entries.length > 0) yield next;
    }
    yield* order.flush().filter(({ entries }) => entries.length > 0);
  }

  private addNode(id: string, step: Step): number {
    const { latest } = this;
    const continuesReply = step.replyId !== undefined && step.replyId === latest.replyId;
    const isAttached = !step.id || continuesReply || step.entries.some(({ kind }) => kind === 'tool-result');
    latest.cwd ??= step.cwd;
    latest.workDir = step.cwd ?? latest.workDir;
    latest.branch = step.branch ?? latest.branch;
    if (step.isMessage) latest.startedAt ??= step.at;
    if (step.isMessage) latest.isHeadless = step.isHeadless;
    for (const place of step.owns) if (!latest.owns?.includes(place)) latest.owns = [...(latest.owns ?? []), place];
    latest.replyId = step.replyId ?? latest.replyId;
    if (step.entries.length > 0) latest.activeAt = step.at ?? latest.activeAt;
    for (const entry of step.entries) {
      if (entry.kind === 'usage') latest.contextTokens = entry.contextTokens;
      if (entry.kind === 'boundary') latest.contextTokens = 0;
      if (entry.kind === 'boundary' || entry.kind === 'reply' || entry.kind === 'tool-call')
        latest.isJustCompacted = entry.kind === 'boundary';
    }
    // A line with no id belongs to the latest message: the record just before it may be a side note that leads nowhere.
    const node = this.tree.add(id, step.id ? step.follows : latest.messageId ? [latest.messageId] : [], {
      isAttached,
      canStartBranch: canStartBranch(step),
    });
    if (step.isMessage) latest.messageId = step.id;
    this.verdicts.note(node, this.tree.state.parents[node], step.entries);
    return node;
  }

  /** Adds `node` to `kept`, and drops the `matching` entries from the notes that have grown too old. */
  private keepLatest(kept: number[], node: number, matching: (entry: Entry) => boolean): void {
    if (!kept.includes(node)) kept.push(node);
    for (const old of kept.sort((a, b) => a - b).splice(0, kept.length - KEPT_NOTES)) {
      const note = this.notes.get(old);
      if (!note || this.kept.questions.includes(old)) continue;
      note.entries = note.entries.filter((entry) => !matching(entry));
      if (note.entries.length === 0) this.notes.delete(old);
    }
  }

  /** A reply that got a short answer is kept for good, since the answer means nothing without it. */
  private keepQuestion(answer: string): void {
    const node = this.kept.replies.at(-1) ?? -1;
    const reply = this.notes.get(node)?.entries.findLast((entry) => entry.kind === 'reply');
    if (reply && questionAnswered(reply, answer)) this.kept.questions.push(node);
  }

  private liveNodes(settled: (node: number, entries: Entry[]) => Entry[], anchor: string | undefined): Uint8Array {
    const isPrompt = ({ kind }: Entry): boolean => kind === 'request' || kind === 'own-prompt' || kind === 'boundary';
    const prompts = [...this.notes].filter(([node, { entries }]) => settled(node, entries).some(isPrompt));
    return this.tree.liveNodes(
      this.leaf(anchor),
      prompts.map(([node]) => node),
    );
  }

  private leaf(anchor: string | undefined): number {
    return this.tree.leafBelow(anchor === undefined ? undefined : this.tree.find(anchor));
  }

  private allNotes(): Note[] {
    return [...this.notes.values(), ...Object.values(this.titles)];
  }
}

function idOf(step: Step): string {
  return step.id ?? LOOSE + shortHash(`${step.at}${JSON.stringify(step.entries)}`);
}

/** A `!` command, its output, and the warning before either can hang anywhere. They are no proof of a rewind. */
function canStartBranch({ entries }: Step): boolean {
  return !entries.some(
    (entry) =>
      entry.kind === 'command-output' ||
      (entry.kind === 'cue' && entry.cue === 'local-follows') ||
      (entry.kind === 'user-command' && entry.text.startsWith('!')),
  );
}
