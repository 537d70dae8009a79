// A conversation as what a reader sees, in order. Both formats are written from this.

import type { WalkedStep } from '../claude/transcript/conversation.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import { asText } from '../claude/transcript/subagent-facts.ts';
import type { Edit } from '../claude/transcript/tool-calls.ts';
import { viewOfCall } from '../claude/transcript/tool-calls.ts';
import { BRIEF_MARK } from '../handoff/brief.ts';
import type { JournalEntry } from '../store/journal.ts';
import { readJournal } from '../store/journal.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { cutInTheMiddle, withCutMarked } from '../system/text/cut.ts';
import { count } from '../system/text/format.ts';
import { compareText, head, oneLine, shorten } from '../system/text/plain.ts';
import { refOf } from '../transcripts/passages.ts';
import { walkSource } from '../transcripts/sources.ts';
import type { Account } from './account.ts';
import { NOTEWORTHY } from './account.ts';
import type { Subagent } from './work.ts';
import { journalOf, subagentsOf, walkWork } from './work.ts';

/** `ref` is the place that `show --at` takes, and a link's target. */
type Placed = { ref: string; at: string | undefined };

export type Item =
  | (Placed & { kind: 'user' | 'reply' | 'error' | 'note'; text: string })
  | (Placed & { kind: 'folded'; title: string; text: string; isProse: boolean })
  | (Placed & { kind: 'compaction'; text: string })
  | (Placed & {
      kind: 'call';
      tool: string;
      subject: string;
      input: string;
      edits: Edit[];
      result: string | undefined;
      isError: boolean;
    })
  | (Placed & { kind: 'image'; mediaType: string; base64: string })
  /** All up to the matching `close` is folded away. */
  | { kind: 'open'; title: string; what: 'branch' | 'subagent' }
  | { kind: 'close' };

/** The characters of all tool calls together that a page can hold and still open. */
const CALLS_BUDGET = 24_000_000;
const LONGEST_RESULT = 20_000;
const SHORTEST_RESULT = 200;
const LONGEST_MESSAGE = 200_000;

const DIALOG_LABELS = { answer: '', feedback: '', plan: 'Approved the plan in ' };

export function eventRef(at: string): string {
  return `t${Date.parse(at)}`;
}

export class ItemWriter {
  private readonly resultLimit: number;
  private subagents = new Map<string, Subagent>();

  constructor(
    private readonly parts: SessionFolder[],
    private readonly account: Account,
    calls: number,
  ) {
    this.resultLimit = Math.max(SHORTEST_RESULT, Math.min(LONGEST_RESULT, Math.floor(CALLS_BUDGET / 2 / (calls + 1))));
  }

  async *items(): AsyncGenerator<Item> {
    this.subagents = await subagentsOf(this.parts);
    const briefs = await Promise.all(this.parts.map((folder) => readJournal(folder, folder.briefs)));
    const events = [
      ...(await journalOf(this.parts)).filter(({ kind }) => NOTEWORTHY.includes(kind)),
      ...briefs.flat(),
    ].sort((a, b) => compareText(a.at, b.at));
    yield* this.conversation(walkWork(this.parts), events);
    // Those that no call names, such as a workflow's.
    for (const id of this.subagents.keys()) yield* this.subagent(id);
  }

  private async *conversation(
    steps: AsyncIterable<WalkedStep & { folder?: SessionFolder }>,
    events: JournalEntry[],
    isSubagent = false,
  ): AsyncGenerator<Item> {
    const calls = new Map<string, Extract<Item, { kind: 'call' }>>();
    const notices = new Set<string>();
    let isOffBranch = false;
    let part: SessionFolder | undefined;
    let brief: string | undefined;
    function* unanswered(): Generator<Item> {
      yield* calls.values();
      calls.clear();
    }
    for await (const step of steps) {
      const place = { ref: refOf(step.id), at: step.at };
      if (step.isLive === isOffBranch && (step.isMessage || step.entries.some(({ kind }) => kind === 'boundary'))) {
        yield* unanswered();
        isOffBranch = !step.isLive;
        yield isOffBranch
          ? { kind: 'open', what: 'branch', title: 'Rewound, or in another terminal' }
          : { kind: 'close' };
      }
      const items = step.entries.flatMap((entry) => this.itemsOf(entry, place, calls));
      if (items.length === 0) continue;
      // A brief is saved as it is given, a moment before the summary that it follows is written.
      const isReset = items.some(
        (item) => item.kind === 'compaction' || (item.kind === 'folded' && item.title === SUMMARY),
      );
      for (let event = events[0]; event && !isOffBranch && !isReset && event.at <= (step.at ?? ''); event = events[0]) {
        events.shift();
        if (event.kind === 'brief') brief = event.detail;
        yield this.itemOfEvent(event);
      }
      if (part && step.folder !== part)
        yield {
          kind: 'note',
          ref: `s${step.folder?.sessionId}`,
          at: step.at,
          text: `The work goes on in session ${step.folder?.sessionId}.`,
        };
      part = step.folder;
      for (const item of items) {
        if (item.kind === 'user' || item.kind === 'compaction') yield* unanswered();
        const isRepeat =
          item.kind === 'folded' &&
          ((item.title === NOTICE && notices.has(item.text)) ||
            (item.title === BRIEF && brief && item.text.includes(brief)));
        if (item.kind === 'folded' && item.title === NOTICE) notices.add(item.text);
        if (!isRepeat)
          yield isSubagent && item.kind === 'user'
            ? { ...item, kind: 'folded', title: 'Its task', isProse: false }
            : item;
      }
      for (const { agentId } of step.subagents)
        if (agentId && step.entries.some(({ kind }) => kind === 'tool-result')) yield* this.subagent(agentId);
    }
    yield* unanswered();
    if (isOffBranch) yield { kind: 'close' };
    for (const event of events) yield this.itemOfEvent(event);
  }

  private async *subagent(id: string): AsyncGenerator<Item> {
    const agent = this.subagents.get(id);
    const outcome = this.account.subagents.find((each) => each.id === id);
    if (!this.subagents.delete(id) || !agent || !outcome) return;
    yield { kind: 'open', what: 'subagent', title: `Subagent: ${outcome.description} (${outcome.status})` };
    yield* this.conversation(walkSource(agent.folder, agent.source), [], true);
    yield { kind: 'close' };
  }

  private itemOfEvent({ kind, at, detail = kind }: JournalEntry): Item {
    if (kind === 'brief') return { kind: 'folded', ref: eventRef(at), at, title: BRIEF, text: detail, isProse: false };
    return { kind: 'note', ref: eventRef(at), at, text: kind === 'restart' ? `Restarted. ${detail}` : detail };
  }

  /** A call waits in `calls` for its result. */
  private itemsOf(entry: Entry, place: Placed, calls: Map<string, Extract<Item, { kind: 'call' }>>): Item[] {
    const cut = (text: string, limit = LONGEST_MESSAGE, ref = place.ref): string =>
      structuredClone(
        withCutMarked(
          cutInTheMiddle({ text }, limit),
          `claude-safe show ${this.account.sessionId.slice(0, 8)} --at ${ref} has them`,
        ),
      );
    const folded = (title: string, text: string, isProse = false): Item[] => [
      { kind: 'folded', ...place, title, text: cut(text), isProse },
    ];
    switch (entry.kind) {
      case 'request':
        return [{ kind: 'user', ...place, text: cut(entry.text) }];
      case 'remark':
        return [{ kind: 'user', ...place, text: cut(DIALOG_LABELS[entry.how] + entry.text) }];
      case 'reply':
        return [{ kind: 'reply', ...place, text: cut(entry.text) }];
      case 'api-error':
        return [{ kind: 'error', ...place, text: cut(entry.text) }];
      case 'compaction-error':
        return [{ kind: 'error', ...place, text: cut(entry.error) }];
      case 'interruption':
        return [{ kind: 'note', ...place, text: 'Interrupted by the user.' }];
      case 'own-prompt':
        return [{ kind: 'note', ...place, text: 'claude-safe started the next turn.' }];
      case 'thinking':
        return folded('Thinking', cut(entry.text, this.resultLimit), true);
      case 'team-message':
        return entry.text ? folded(`Message from ${entry.from}`, entry.text, true) : [];
      case 'task-notice':
        return folded(NOTICE, entry.text);
      case 'summary':
        return folded(SUMMARY, entry.text, true);
      case 'attachment':
        return entry.hookContext.includes(`# ${BRIEF_MARK}`) ? folded(BRIEF, entry.hookContext) : [];
      case 'boundary':
        return [
          {
            kind: 'compaction',
            ...place,
            text: `Compaction${entry.trigger ? ` (${entry.trigger})` : ''}${entry.tokensBefore ? ` at ${count(entry.tokensBefore, 'token')}` : ''}`,
          },
        ];
      case 'image':
        return [{ ...entry, ...place }];
      case 'tool-call': {
        const { subject, edits = [], command } = viewOfCall(entry.tool, entry.input);
        const limit = this.resultLimit;
        calls.set(entry.toolUseId, {
          kind: 'call',
          ...place,
          tool: entry.tool,
          subject: structuredClone(shorten(oneLine(head(subject, 1000)), 160)),
          input: edits.length > 0 ? '' : cut(command ?? asText(entry.input), limit),
          edits: edits.map(({ before, after }) => ({ before: cut(before, limit), after: cut(after, limit) })),
          result: undefined,
          isError: false,
        });
        return [];
      }
      case 'tool-result': {
        const call = calls.get(entry.toolUseId) ?? {
          kind: 'call',
          ...place,
          tool: 'Result',
          subject: '',
          input: '',
          edits: [],
        };
        calls.delete(entry.toolUseId);
        return [{ ...call, result: cut(entry.text, this.resultLimit), isError: entry.isError }];
      }
      default:
        return [];
    }
  }
}

const NOTICE = 'Notice from a background task';
const SUMMARY = 'The summary';
const BRIEF = 'The brief';
