import type { Words } from '../../system/text/cut.ts';
import type { Entry } from './entries.ts';
import { questionAnswered } from './questions.ts';
import type { Todo } from './tool-facts.ts';
import { isKeptFromAgent } from './user-words.ts';

const CHANGED_FILES = 100;

/** `id` is that of its record. */
export type Quote = Words & { id: string; at?: string };
export type Utterance = Quote & {
  how: 'request' | 'answer' | 'feedback' | 'plan' | 'command' | 'undelivered';
  /** The end of the agent's reply, if this is a short answer to it. */
  question?: string;
  /** How many images were pasted with it. */
  images?: number;
};

/** What the live branch of a conversation amounts to. */
export type Digest = {
  /** Where the session began, and where the agent works now. */
  cwd?: string;
  workDir?: string;
  branch?: string;
  isHeadless?: boolean;
  title?: string;
  startedAt?: string;
  activeAt?: string;
  contextTokens: number;
  /** Oldest first. */
  requests: Quote[];
  /** The requests, and the user's commands and words in dialogs between them. */
  said: Utterance[];
  /** Absent if it is older than the work that the latest compaction summed up. */
  lastReply?: Quote;
  /** How the user called the work off, if they have not spoken since. A refused permission is an interruption. */
  calledOffBy?: 'interruption' | 'rewind';
  /** When each request of any branch was made, which places what was saved outside the transcript. */
  turns: { at: string; isLive: boolean }[];
  /** The checkpoint tool's calls on any branch, by their ids. */
  checkpointCalls: Map<string, { input: unknown; isLive: boolean }>;
  /** Background commands by their tasks' ids, as the transcript has them now. */
  commands: Map<string, { command: string; description: string }>;
  /** The agent's latest commands in the foreground, oldest first. */
  recentCommands: { command: string; at?: string }[];
  /** The most recently changed last. */
  changedFiles: { path: string; at?: string }[];
  /** By their ids. One may have fired for the last time. */
  jobs: Map<string, { prompt: string; schedule: string; until?: number }>;
  todos: Todo[];
  todosChangedAt?: string;
  /** On any branch. */
  compactions: number;
  /** The error that the latest compaction took for its summary. */
  failedSummary?: string;
};

type PlacedNote = { id: string; at?: string; entries: Entry[]; isLive: boolean };

export function emptyDigest(): Digest {
  return {
    requests: [],
    said: [],
    turns: [],
    checkpointCalls: new Map(),
    commands: new Map(),
    recentCommands: [],
    changedFiles: [],
    jobs: new Map(),
    todos: [],
    contextTokens: 0,
    compactions: 0,
  };
}

export function digestOf(notes: PlacedNote[], isJustCompacted = false): Digest {
  const digest = emptyDigest();
  const calls = new Map<string, { command: string; description: string }>();
  const prompts = new Map<string, string>();
  const files = new Map<string, string | undefined>();
  for (const { id, at, entries, isLive } of notes) {
    for (const entry of entries) {
      if (entry.kind === 'boundary') digest.compactions++;
      if (entry.kind === 'request' && at) digest.turns.push({ at, isLive });
      if (entry.kind === 'tool-call') digest.checkpointCalls.set(entry.toolUseId, { input: entry.input, isLive });
      if (entry.kind === 'command-call' && entry.inBackground)
        calls.set(entry.toolUseId, { command: entry.command, description: entry.description });
      const call = entry.kind === 'command-backgrounded' && calls.get(entry.toolUseId);
      if (call) digest.commands.set(entry.taskId, call);
      // A rewind does not take a job back.
      if (entry.kind === 'job-call') prompts.set(entry.toolUseId, entry.prompt);
      if (entry.kind === 'job-scheduled')
        digest.jobs.set(entry.id, {
          prompt: prompts.get(entry.toolUseId) ?? '',
          schedule: entry.schedule,
          until: entry.until,
        });
      if (entry.kind === 'job-deleted') digest.jobs.delete(entry.id);
      // Esc before any reply takes the prompt back, and leaves no other trace than a rewind does.
      if (!isLive && (entry.kind === 'request' || entry.kind === 'own-prompt')) digest.calledOffBy = 'rewind';
      if (isLive && entry.kind === 'file-changed') {
        files.delete(entry.path);
        files.set(entry.path, at);
      }
      if (isLive) addEntry(digest, entry, id, at);
    }
  }
  digest.changedFiles = [...files].slice(-CHANGED_FILES).map(([path, at]) => ({ path, at }));
  addQuestionsAndLastReply(digest, notes, isJustCompacted);
  return digest;
}

function addQuestionsAndLastReply(digest: Digest, notes: PlacedNote[], isJustCompacted: boolean): void {
  const requests = new Map(digest.said.filter(({ how }) => how === 'request').map((each) => [each.id, each]));
  let unanswered: Words | undefined;
  let compactionsSinceReply = 0;
  for (const { id, at, entries } of notes.filter(({ isLive }) => isLive)) {
    const request = requests.get(id);
    if (request && unanswered) request.question = questionAnswered(unanswered, request.text);
    for (const entry of entries) {
      if (entry.kind === 'request' || entry.kind === 'own-prompt') unanswered = undefined;
      if (entry.kind === 'boundary') compactionsSinceReply++;
      if (entry.kind !== 'reply') continue;
      digest.lastReply = { text: entry.text, cut: entry.cut, end: entry.end, id, at };
      unanswered = entry;
      compactionsSinceReply = 0;
    }
  }
  // A brief can be written before or after its own compaction is recorded, so that one alone does not age the reply.
  if (compactionsSinceReply > Number(isJustCompacted)) digest.lastReply = undefined;
}

function addEntry(digest: Digest, entry: Entry, id: string, at: string | undefined): void {
  const quote = ({ text, cut, end }: Words): Quote => ({ text, cut, end, id, at });
  switch (entry.kind) {
    case 'request':
      digest.requests.push(quote(entry));
      digest.said.push({ ...quote(entry), how: 'request' });
      digest.calledOffBy = undefined;
      break;
    case 'remark':
      digest.said.push({ ...quote(entry), how: entry.how });
      break;
    case 'user-command':
      // A slash command with no arguments, such as /exit, tells the agent nothing.
      if (!/^\/\S*$/.test(entry.text) && !isKeptFromAgent(entry.text))
        digest.said.push({ ...quote(entry), how: 'command' });
      break;
    case 'undelivered':
      digest.said.push({ ...quote(entry), how: 'undelivered' });
      break;
    case 'image': {
      const message = digest.said.at(-1);
      if (message?.id === id) message.images = (message.images ?? 0) + 1;
      else digest.said.push({ ...quote({ text: '' }), how: 'request', images: 1 });
      break;
    }
    case 'command-call':
      if (!entry.inBackground) digest.recentCommands.push({ command: entry.command, at });
      break;
    case 'interruption':
      digest.calledOffBy = 'interruption';
      break;
    case 'todos':
      digest.todos = entry.todos.filter(({ status }) => status !== 'completed').map((todo) => ({ ...todo }));
      digest.todosChangedAt = at;
      break;
    case 'todo-changed':
      changeTodo(digest, entry);
      digest.todosChangedAt = at;
      break;
    case 'summary':
      digest.failedSummary = entry.error;
      break;
  }
}

function changeTodo(digest: Digest, { id, text, status }: Extract<Entry, { kind: 'todo-changed' }>): void {
  const known = digest.todos.find((todo) => todo.id === id);
  if (status === 'completed' || status === 'deleted') digest.todos = digest.todos.filter((todo) => todo !== known);
  else if (known) Object.assign(known, { text: text ?? known.text, status: status ?? known.status });
  else if (text) digest.todos.push({ id, text, status: status ?? 'pending' });
}
