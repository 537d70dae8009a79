import type { Entry } from './entries.ts';

/** A record that decides whether another one is a request. */
export type Cue = 'local-follows' | 'command-starts-turn' | 'queue-absorbed' | 'queue-left' | 'delivered';

/** Nodes of the conversation's tree. */
export type VerdictState = {
  queued: number[];
  absorbed: number[];
  confirmed: number[];
  denied: number[];
  command?: number;
  caveat?: number;
};

/**
 * Some records show what they are only by their neighbours. Old versions record a message typed in mid-turn only as
 * it passes through their queue, and write their answer to an unknown command as if the user had typed it.
 */
export class RequestVerdicts {
  constructor(readonly state: VerdictState = { queued: [], absorbed: [], confirmed: [], denied: [] }) {}

  note(node: number, parent: number | undefined, entries: Entry[]): void {
    const { state } = this;
    for (const entry of entries) {
      if (entry.kind === 'possible-request' && entry.via === 'queue') state.queued.push(node);
      if (entry.kind === 'possible-request' && entry.via === 'command') state.command = node;
      if (entry.kind === 'request' && parent !== undefined && parent === state.caveat) state.denied.push(node);
      if (entry.kind === 'reply' || entry.kind === 'tool-call') state.confirmed.push(...state.absorbed.splice(0));
      if (entry.kind === 'cue') this.takeCue(entry.cue, node, parent);
    }
  }

  /** Returns the function that gives a node's entries as they turned out. */
  settle(): (node: number, entries: Entry[]) => Entry[] {
    const confirmed = new Set([...this.state.confirmed, ...this.state.absorbed]);
    const denied = new Set(this.state.denied);
    return (node, entries) =>
      entries.flatMap((entry): Entry[] => {
        if (entry.kind === 'possible-request' && confirmed.has(node)) return [{ ...entry, kind: 'request' }];
        return entry.kind === 'request' && denied.has(node) ? [] : [entry];
      });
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
