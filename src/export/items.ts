// Lays a piece of work out in the order in which a reader needs it.

import type { WalkedStep } from '../claude/transcript/conversation.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import { viewOfCall } from '../claude/transcript/tool-calls.ts';
import type { JournalEntry } from '../store/journal.ts';
import { readJournal } from '../store/journal.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { explain } from '../system/errors.ts';
import { compareText } from '../system/text/plain.ts';
import { refOf } from '../transcripts/passages.ts';
import { walkSource } from '../transcripts/sources.ts';
import type { Account } from './account.ts';
import { NOTEWORTHY } from './account.ts';
import { subagentAnchor } from './anchors.ts';
import { blockOf, blockOfEvent } from './blocks.ts';
import { withBriefsInPlace } from './brief-place.ts';
import { CallQueue } from './call-queue.ts';
import type { Call } from './calls.ts';
import { blockOfCall, imageOf } from './calls.ts';
import type { Block, Item } from './item.ts';
import { failureBlock } from './item.ts';
import type { PartSteps } from './work.ts';
import { journalOf, subagentsOf } from './work.ts';

type Step = WalkedStep & { folder?: SessionFolder };
type Steps = AsyncIterable<Step> | Step[];

export function itemsOf(parts: SessionFolder[], account: Account, steps: PartSteps): AsyncGenerator<Item> {
  return withBriefsInPlace(new Layout(account).work(parts, steps));
}

class Layout {
  /** The subagents that have not been shown yet. */
  private readonly subagents = new Map<string, () => Steps>();
  /** The records of the subagents that version 1.0 kept in the main transcript. */
  private readonly inline = new Map<string, WalkedStep[]>();
  private readonly outcomes: Map<string, Account['subagents'][number]>;
  private compactions = 0;

  constructor(private readonly account: Account) {
    this.outcomes = new Map(account.subagents.map((outcome) => [outcome.id, outcome]));
  }

  async *work(parts: SessionFolder[], steps: PartSteps): AsyncGenerator<Item> {
    // One with no outcome is a helper of Claude Code's own, such as the summariser.
    for (const [id, { folder, source }] of await subagentsOf(parts))
      if (this.outcomes.has(id)) this.subagents.set(id, () => walkSource(folder, source));
    const briefs = await Promise.all(parts.map((folder) => readJournal(folder, folder.briefs)));
    const events = [...(await journalOf(parts)).filter(({ kind }) => NOTEWORTHY.includes(kind)), ...briefs.flat()];
    yield* this.conversation(
      steps,
      events.sort((a, b) => compareText(a.at, b.at)),
      false,
    );
    // Those that no call names, such as a workflow's.
    for (const id of this.subagents.keys()) yield* this.subagent(id);
  }

  private async *conversation(steps: Steps, events: JournalEntry[], isSubagent: boolean): AsyncGenerator<Item> {
    const queue = new CallQueue();
    const notices = new Set<string>();
    let isOffBranch = false;
    let part: SessionFolder | undefined;
    for await (const step of steps) {
      if (step.isAside && !isSubagent) {
        this.keepInline(step);
        continue;
      }
      const isReset = step.entries.some(({ kind }) => kind === 'boundary' || kind === 'summary');
      if (step.isLive === isOffBranch && (step.isMessage || isReset)) {
        isOffBranch = !step.isLive;
        queue.add(
          isOffBranch ? { kind: 'open', what: 'branch', title: 'Rewound, or in another terminal' } : { kind: 'close' },
        );
      }
      // A brief is saved as it is given, a moment before the summary that it follows is written.
      const due = isOffBranch || isReset ? 0 : events.findIndex(({ at }) => at > (step.at ?? ''));
      for (const event of events.splice(0, due === -1 ? events.length : due)) queue.add(blockOfEvent(event));
      const { folder } = step;
      if (part && folder && folder !== part) queue.add(noteOfNextPart(folder, step.at));
      part = folder;
      // A notice is recorded as it joins the queue, and again when it is delivered.
      const entries = step.entries.filter((entry) => entry.kind !== 'task-notice' || !notices.has(entry.text));
      for (const entry of entries) if (entry.kind === 'task-notice') notices.add(entry.text);
      this.addStep(queue, step, entries, isSubagent);
      for (const ready of queue.take()) yield* this.expand(ready);
    }
    if (isOffBranch) queue.add({ kind: 'close' });
    for (const event of events) queue.add(blockOfEvent(event));
    for (const ready of queue.take({ all: true })) yield* this.expand(ready);
  }

  private addStep(
    queue: CallQueue,
    { id, at, model, subagents }: WalkedStep,
    entries: Entry[],
    isSubagent: boolean,
  ): void {
    const ref = refOf(id);
    const images = entries.filter((entry) => entry.kind === 'image').map(imageOf);
    const hasOwnerOfImages = entries.some(({ kind }) => kind === 'tool-result' || kind === 'request');
    for (const entry of entries) {
      if (entry.kind === 'tool-call') queue.addHalf(entry.toolUseId, { request: { ref, at, ...entry } });
      if (entry.kind === 'tool-result') {
        const changedFile = entries.find((other) => other.kind === 'file-changed')?.path;
        const agentId = subagents.find(({ toolUseId }) => toolUseId === entry.toolUseId)?.agentId;
        queue.addHalf(entry.toolUseId, {
          result: { ref, at, changedFile, agentId, images: images.splice(0), ...entry },
        });
      }
      const block = guarded({ ref, at }, () => blockOf(entry, { ref, at, model, isSubagent }));
      if (block?.kind === 'compaction' && !isSubagent) block.label += ` ${++this.compactions}`;
      if (block) queue.add(entry.kind === 'request' ? { ...block, images: images.splice(0) } : block);
    }
    if (images.length > 0 && !hasOwnerOfImages) queue.add({ kind: 'user', ref, at, label: 'User', parts: [], images });
  }

  /** A call is followed by the subagent that it started. */
  private async *expand(ready: Item | Call): AsyncGenerator<Item> {
    if (ready.kind !== 'pair') return yield ready;
    const { ref = '', at } = ready.request ?? ready.result ?? {};
    const block = guarded({ ref, at }, () => blockOfCall(ready, this.account.cwd));
    const id = ready.result?.agentId ?? this.findInline(ready) ?? ready.toolUseId;
    if (this.outcomes.has(id) && !this.subagents.has(id)) block.anchors?.push(subagentAnchor(id));
    yield block;
    if (this.subagents.has(id)) yield* this.subagent(id);
  }

  private async *subagent(id: string): AsyncGenerator<Item> {
    const [steps, outcome] = [this.subagents.get(id), this.outcomes.get(id)];
    this.subagents.delete(id);
    this.inline.delete(id);
    const title = `Subagent${outcome ? ` (${outcome.status})` : ''}: ${outcome?.description || id}`;
    yield { kind: 'open', what: 'subagent', title, anchor: subagentAnchor(id) };
    yield* this.conversation(steps?.() ?? [], [], true);
    yield { kind: 'close' };
  }

  private keepInline(step: WalkedStep): void {
    const id = step.agentId ?? '';
    const steps = this.inline.get(id) ?? [];
    steps.push(step);
    this.inline.set(id, steps);
    this.subagents.set(id, () => steps);
  }

  /** Nothing but its prompt ties such a subagent to the call that started it. */
  private findInline({ request }: Call): string | undefined {
    const prompt = request && this.inline.size > 0 && viewOfCall(request.tool, request.input).prose;
    for (const [id, [first]] of prompt ? this.inline : [])
      if (first?.entries.some((entry) => entry.kind === 'request' && entry.text === prompt)) return id;
    return undefined;
  }
}

function noteOfNextPart({ sessionId }: SessionFolder, at: string | undefined): Block {
  return { kind: 'note', ref: `s${sessionId}`, at, label: `The work goes on in session ${sessionId}.`, parts: [] };
}

function guarded<T>(place: Pick<Block, 'ref' | 'at'>, make: () => T): T | Block {
  try {
    return make();
  } catch (error) {
    return failureBlock(place, explain(error));
  }
}
