import { isUuid } from '../claude/session-id.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import { LOOSE } from '../claude/transcript/tree.ts';
import { isKeptFromAgent } from '../claude/transcript/user-words.ts';
import { isObject } from '../system/fs/json-file.ts';

/** A piece of a conversation that can be searched and shown. */
export type Passage = {
  source: string;
  text: string;
  /** How much a hit in it counts. */
  weight: number;
  /** True for text that must not reach the model, such as a prompt that the user's hook refused. */
  isForUserOnly?: boolean;
};

export const OFF_BRANCH = ' (rewound, or in another terminal)';
const REF_LENGTH = 8;

/** The short form of a record's id, by which people and the agent name a place. */
export function refOf(id: string): string {
  return isUuid(id) ? id.slice(0, REF_LENGTH) : id.replace(LOOSE, 'q');
}

export function passageOf(entry: Entry): Passage | undefined {
  switch (entry.kind) {
    case 'request':
    case 'remark':
      return { source: 'user', text: entry.text, weight: 0.3 };
    case 'undelivered':
      return { source: 'user, queued and not delivered', text: entry.text, weight: 0.3 };
    case 'user-command':
      return { source: 'user command', text: entry.text, weight: 0.25, isForUserOnly: isKeptFromAgent(entry.text) };
    case 'command-output':
      return { source: 'output of a user command', text: entry.text, weight: 0.05 };
    case 'sent-back':
      return { source: 'Stop hook', text: entry.text, weight: 0.1 };
    case 'notice':
    case 'other':
      return { source: entry.kind, text: entry.text, weight: 0, isForUserOnly: true };
    case 'reply':
    case 'api-error':
      return { source: 'assistant', text: entry.text, weight: 0.2 };
    case 'tool-call':
      return { source: `${entry.tool} call`, text: stringsIn(entry.input).join('\n'), weight: 0.1 };
    case 'tool-result':
      return { source: 'tool result', text: entry.text, weight: 0.05 };
    case 'team-message':
      return { source: 'teammate', text: entry.text, weight: 0.05 };
    case 'task-notice':
      return { source: 'task notice', text: entry.text, weight: 0.05 };
    case 'summary':
    case 'title':
      return { source: entry.kind, text: entry.text, weight: 0 };
    default:
      return undefined;
  }
}

function stringsIn(value: unknown): string[] {
  if (typeof value === 'string') return [value];
  return Array.isArray(value) || isObject(value) ? Object.values(value).flatMap(stringsIn) : [];
}
