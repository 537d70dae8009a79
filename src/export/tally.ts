import type { WalkedStep } from '../claude/transcript/conversation.ts';
import type { Entry, Tokens } from '../claude/transcript/entries.ts';
import { parseTaskNotices } from '../claude/transcript/task-notices.ts';
import { exitCodeIn, viewOfCall } from '../claude/transcript/tool-calls.ts';
import { shorten } from '../system/text/plain.ts';
import { refOf } from '../transcripts/passages.ts';

const TEXT_LIMIT = 2000;

export type Compaction = { at: string | null; trigger: string | null; tokensBefore: number | null; ref: string };
export type CommandOutcome = {
  id: string | null;
  command: string;
  background: boolean;
  status: string;
  exitCode: number | null;
  /** Whether the same command succeeded after this one had failed. */
  passedLater: boolean;
  /** The place of its result, as `show --at` takes it. */
  ref: string;
};

type Collections = 'filesEdited' | 'openCalls' | 'usage';
type Sums = Omit<Tally, Collections | 'tokens' | 'state' | 'add' | 'addSubagentStep'>;

/** A tally as JSON can hold it. */
export type TallyState = Sums & {
  filesEdited: string[];
  openCalls: [string, { tool: string; subject: string }][];
  usage: [string, Tokens][];
};

/** What one pass over a conversation adds up to. Tokens and compactions count on any branch, the rest on the live one. */
export class Tally {
  startedAt: string | undefined;
  lastAt: string | undefined;
  lastReply: string | undefined;
  /** The error that the last turn ended on. */
  lastError: { text: string; at: string | undefined } | undefined;
  retries = 0;
  readonly requests: { at: string | null; text: string; ref: string }[] = [];
  readonly compactions: Compaction[] = [];
  readonly errors: { at: string | null; text: string; ref: string }[] = [];
  /** The background commands, and those in the foreground that failed. */
  readonly commands: CommandOutcome[] = [];
  readonly filesEdited = new Set<string>();
  /** The context's size over time. */
  readonly fill: [time: number, tokens: number][] = [];
  readonly openCalls = new Map<string, { tool: string; subject: string }>();
  /** One API message spans several records, and the last has its final usage. */
  private readonly usage = new Map<string, Tokens>();

  constructor(saved?: TallyState) {
    if (!saved) return;
    const { filesEdited, openCalls, usage } = saved;
    Object.assign(this, saved, {
      filesEdited: new Set(filesEdited),
      openCalls: new Map(openCalls),
      usage: new Map(usage),
    });
  }

  get state(): TallyState {
    return { ...this, filesEdited: [...this.filesEdited], openCalls: [...this.openCalls], usage: [...this.usage] };
  }

  get tokens(): Tokens {
    const sum = (field: keyof Tokens): number =>
      [...this.usage.values()].reduce((total, each) => total + each[field], 0);
    return { input: sum('input'), output: sum('output'), cacheRead: sum('cacheRead'), cacheWrite: sum('cacheWrite') };
  }

  addSubagentStep({ id, replyId, entries }: WalkedStep): void {
    for (const entry of entries) {
      if (entry.kind === 'usage') this.usage.set(replyId ?? id, entry.tokens);
      if (entry.kind === 'file-changed') this.filesEdited.add(entry.path);
    }
  }

  add(step: WalkedStep): void {
    const { id, replyId, entries, isLive, isMessage } = step;
    const [at, ref] = [step.at ?? null, refOf(id)];
    if (isMessage && at) [this.startedAt, this.lastAt] = [this.startedAt ?? at, at];
    for (const entry of entries) {
      if (entry.kind === 'usage') this.usage.set(replyId ?? id, entry.tokens);
      if (entry.kind === 'usage' && Date.parse(at ?? '')) this.fill.push([Date.parse(at ?? ''), entry.contextTokens]);
      if (entry.kind === 'boundary')
        this.compactions.push({ at, ref, trigger: entry.trigger ?? null, tokensBefore: entry.tokensBefore ?? null });
      if (entry.kind === 'api-error') this.errors.push({ at, ref, text: keep(entry.text) });
      if (entry.kind === 'retry') this.retries++;
      if (isLive) this.addLive(entry, step);
    }
  }

  private addLive(entry: Entry, { id, at, entries }: WalkedStep): void {
    switch (entry.kind) {
      case 'request':
        this.requests.push({ at: at ?? null, text: keep(entry.text), ref: refOf(id) });
        this.lastError = undefined;
        this.openCalls.clear();
        break;
      case 'reply':
        [this.lastReply, this.lastError] = [keep(entry.text), undefined];
        break;
      case 'api-error':
        this.lastError = { text: keep(entry.text), at };
        break;
      case 'tool-call':
        this.lastError = undefined;
        this.openCalls.set(entry.toolUseId, {
          tool: entry.tool,
          subject: keep(viewOfCall(entry.tool, entry.input).subject),
        });
        break;
      case 'tool-result':
        this.addResult(entry, entries.find((other) => other.kind === 'command-backgrounded')?.taskId, refOf(id));
        break;
      case 'task-notice':
        for (const { taskId, status, exitCode = null } of parseTaskNotices(entry.text)) {
          const ended = this.commands.find((command) => command.id === taskId);
          if (ended) Object.assign(ended, { status, exitCode });
          if (ended && status === 'completed') this.notePassed(ended.command);
        }
        break;
      case 'file-changed':
        this.filesEdited.add(entry.path);
        break;
    }
  }

  private addResult(
    { toolUseId, text, isError }: Extract<Entry, { kind: 'tool-result' }>,
    taskId: string | undefined,
    ref: string,
  ): void {
    const call = this.openCalls.get(toolUseId);
    const known = { command: call?.subject ?? '', passedLater: false, ref };
    const exitCode = isError ? exitCodeIn(text) : undefined;
    this.openCalls.delete(toolUseId);
    if (taskId) this.commands.push({ id: taskId, ...known, background: true, status: 'unknown', exitCode: null });
    else if (exitCode !== undefined)
      this.commands.push({ id: null, ...known, background: false, status: 'failed', exitCode });
    else if (!isError && call?.tool === 'Bash') this.notePassed(call.subject);
  }

  private notePassed(command: string): void {
    for (const earlier of this.commands)
      if (earlier.status === 'failed' && earlier.command === command) earlier.passedLater = true;
  }
}

/** A slice would keep the whole of a huge text in memory. */
function keep(text: string): string {
  return text.length <= TEXT_LIMIT ? text : structuredClone(shorten(text, TEXT_LIMIT));
}
