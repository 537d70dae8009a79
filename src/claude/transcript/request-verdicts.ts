import type { Entry } from './entries.ts';
import type { Note } from './notes.ts';

/** A record that decides whether another one is a request. */
export type Cue = 'local-follows' | 'command-starts-turn' | 'queue-absorbed' | 'queue-left' | 'delivered';

/** Nodes of the conversation's tree. */
export type VerdictState = {
  /** The user's messages that have joined the queue since anything last left it. */
  queued: number[];
  /** What is still in the queue, task notices included. */
  waiting: number[];
  absorbed: number[];
  confirmed: number[];
  denied: number[];
  command?: number;
  /** A command with arguments, while nothing else has come that the model could be replying to. */
  unanswered?: number;
  /** The first command with arguments, which stands for the request in a session that has no other. Null once it has. */
  opening?: number | null;
  caveat?: number;
};

/** The start of a queued message is enough to recognise it when it is delivered. */
const COMPARED_LENGTH = 200;
const OTHER_PROMPTS: Entry['kind'][] = [
  'request',
  'own-prompt',
  'task-notice',
  'team-message',
  'user-command',
  'boundary',
];

/**
 * Some records show what they are only by their neighbours. Old versions record a message typed in mid-turn only as
 * it passes through their queue, and write their answer to an unknown command as if the user had typed it.
 */
export class RequestVerdicts {
  constructor(readonly state: VerdictState = { queued: [], waiting: [], absorbed: [], confirmed: [], denied: [] }) {}

  /** Takes every line that has no id, also one that was seen before: an edited file is read again from its start. */
  followQueue(node: number, entries: Entry[]): void {
    const { waiting } = this.state;
    for (const entry of entries) {
      if ((entry.kind === 'possible-request' || entry.kind === 'task-notice') && !waiting.includes(node))
        waiting.push(node);
      // The row does not say which message left. The oldest may be from before a crash, and will never leave.
      if (entry.kind === 'cue') waiting.pop();
    }
  }

  /** A row that the user has since masked must not be quoted as it was. */
  forgetQueue(): void {
    this.state.waiting = [];
  }

  note(node: number, parent: number | undefined, entries: Entry[]): void {
    const { state } = this;
    const followsCaveat = parent !== undefined && parent === state.caveat;
    for (const entry of entries) {
      if (entry.kind === 'possible-request' && entry.via === 'queue') state.queued.push(node);
      if (entry.kind === 'possible-request' && entry.via === 'command') {
        state.command = node;
        state.unanswered = /\s/.test(entry.text) ? node : undefined;
        if (state.opening === undefined && !followsCaveat) state.opening = state.unanswered;
      }
      if (entry.kind === 'request' && followsCaveat) state.denied.push(node);
      else if (entry.kind === 'request') state.opening = null;
      if (entry.kind === 'reply' || entry.kind === 'tool-call') {
        state.confirmed.push(...state.absorbed.splice(0), ...[state.unanswered ?? []].flat());
        state.unanswered = undefined;
      }
      if (OTHER_PROMPTS.includes(entry.kind)) state.unanswered = undefined;
      if (entry.kind === 'cue') this.takeCue(entry.cue, node, parent);
    }
  }

  /** Returns the function that gives a node's entries as they turned out. */
  settle(notes: Map<number, Note>): (node: number, entries: Entry[]) => Entry[] {
    const { state } = this;
    const confirmed = new Set([...state.confirmed, ...state.absorbed]);
    if (confirmed.size === 0 && typeof state.opening === 'number') confirmed.add(state.opening);
    const [denied, waiting, repeated] = [new Set(state.denied), new Set(state.waiting), recordedAgain(notes)];
    const settleOne = (node: number, entry: Entry): Entry[] => {
      if (entry.kind === 'request' && denied.has(node)) return [{ kind: 'command-output', text: entry.text }];
      if (entry.kind !== 'possible-request') return [entry];
      if (confirmed.has(node)) return [{ ...entry, kind: 'request' }];
      if (entry.via === 'command') return [{ ...entry, kind: 'user-command' }];
      if (repeated.has(node)) return [];
      // What left the queue and never arrived may be a scheduled prompt, or one that the user took back or a hook refused.
      return [
        waiting.has(node) ? { ...entry, kind: 'undelivered' } : { ...entry, kind: 'other', label: 'Was in the queue' },
      ];
    };
    return (node, entries) => entries.flatMap((entry) => settleOne(node, entry));
  }

  private takeCue(cue: Cue, node: number, parent: number | undefined): void {
    const { state } = this;
    if (cue === 'local-follows') state.caveat = node;
    if (cue === 'command-starts-turn' && parent !== undefined && parent === state.command) state.confirmed.push(parent);
    if (cue === 'queue-absorbed') state.absorbed.push(...state.queued);
    if (cue === 'queue-absorbed' || cue === 'queue-left') state.queued = [];
    // This version records the message a second time, as a request.
    if (cue === 'delivered') state.absorbed = [];
  }
}

/** The queue rows whose text a later record holds, as it does once the message is delivered. */
function recordedAgain(notes: Map<number, Note>): Set<number> {
  const found = new Set<number>();
  const open = new Map<number, string>();
  for (const [node, { entries }] of [...notes].sort(([a], [b]) => a - b)) {
    for (const entry of entries) {
      if (entry.kind !== 'request' && entry.kind !== 'possible-request' && entry.kind !== 'user-command') continue;
      // Several queued messages can be delivered as the lines of one.
      const lines = `\n${entry.text.trim().replace(/^!/, '')}\n`;
      if (entry.kind === 'possible-request' && entry.via !== 'command') open.set(node, lines.slice(0, COMPARED_LENGTH));
      else for (const [queued, start] of open) if (lines.includes(start) && open.delete(queued)) found.add(queued);
    }
  }
  return found;
}
