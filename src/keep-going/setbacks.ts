import type { Entry } from '../claude/transcript/entries.ts';
import { isOutputLimit, mayEndTurn } from '../claude/transcript/turn-ends.ts';
import type { Run } from '../feature/run.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import type { Setback } from './backoff.ts';

/** A turn that went wrong. Either another try may help, or `isFinal` says that none will. */
export type Failure = Setback & {
  isFinal: boolean;
  /** The reply had begun, and Claude Code does not ask again for such a one. */
  hasBrokenOff: boolean;
};

const TEXT_LIMIT = 200;
const CONVERSATION: Entry['kind'][] = ['request', 'own-prompt', 'reply', 'tool-call', 'tool-result'];

/** Returns the function that says how the last turn failed. It gives undefined in a turn, and after one that went well. */
export function watchFailures({ events, live }: Run): () => Failure | undefined {
  let lastSaid: Entry['kind'] | undefined;
  let lastTool = '';
  /** Claude Code ran the Stop hooks, as it does when the model has finished, and had no last message to give them. */
  let hasStoppedSilently = false;

  events.on('noticing a failed turn', {
    step({ step, isNew }) {
      for (const entry of isNew ? step.entries : []) {
        if (CONVERSATION.includes(entry.kind)) lastSaid = entry.kind;
        if (entry.kind === 'tool-call') lastTool = entry.tool;
      }
    },
    stopping({ error, lastMessage }) {
      hasStoppedSilently = !error && !lastMessage?.trim();
    },
    prompted() {
      hasStoppedSilently = false;
    },
    contextReset() {
      hasStoppedSilently = false;
    },
  });

  return () => {
    const { turn, isCalledOff, subagents } = live.state;
    if (turn.phase === 'failed') {
      const { text = 'Claude Code did not say why.', isPassing = false, resetsAt } = turn.error ?? {};
      const kind = isOutputLimit(text) ? 'output-limit' : 'error';
      const isFinal = kind === 'error' && !isPassing;
      return { kind, text: shorten(oneLine(text), TEXT_LIMIT), resetsAt, isFinal, hasBrokenOff: lastSaid === 'reply' };
    }
    // The agent has nothing to say while it waits for a subagent, or after a call that was its answer.
    const hasReason = subagents.length > 0 || (lastSaid === 'tool-result' && mayEndTurn(lastTool));
    if (turn.phase !== 'idle' || !hasStoppedSilently || lastSaid === 'reply' || isCalledOff || hasReason)
      return undefined;
    return {
      kind: 'empty-reply',
      text: 'The model ended its turn with no reply.',
      isFinal: false,
      hasBrokenOff: false,
    };
  };
}
