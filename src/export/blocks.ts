// How each entry of a transcript reads, apart from tool calls.

import type { Entry } from '../claude/transcript/entries.ts';
import { describeTaskNotice } from '../claude/transcript/task-notices.ts';
import { BRIEF_MARK } from '../handoff/brief.ts';
import type { JournalEntry } from '../store/journal.ts';
import { count } from '../system/text/format.ts';
import { eventAnchor } from './anchors.ts';
import type { Block, Part } from './item.ts';
import { BRIEF, SUMMARY } from './item.ts';

export type Place = { ref: string; at: string | undefined; model: string | undefined; isSubagent: boolean };

const DIALOG_LABELS = { answer: 'User, in a dialog', feedback: 'User, in a dialog', plan: 'User approved the plan in' };
/** The output of a user's command is unfolded if it is no longer than this. */
const SHORT_OUTPUT = 600;

/** Undefined for an entry that is part of a call, or that the top of the export sums up. */
export function blockOf(entry: Entry, { ref, at, model, isSubagent }: Place): Block | undefined {
  const block = (kind: Block['kind'], label: string, form: Part['form'] = 'typed', text = ''): Block => ({
    kind,
    ref,
    at,
    label,
    parts: text ? [{ form, text, ref }] : [],
  });
  switch (entry.kind) {
    case 'request':
      return isSubagent ? block('folded', 'Its task', 'prose', entry.text) : block('user', 'User', 'typed', entry.text);
    case 'remark':
      return block('user', DIALOG_LABELS[entry.how], 'typed', entry.text);
    case 'undelivered':
      return block('user', 'User, queued and not delivered', 'typed', entry.text);
    case 'user-command':
      return block('user', 'User ran', 'typed', entry.text);
    case 'command-output':
      if (!entry.text) return undefined;
      return { ...block('folded', 'Its output', 'output', entry.text), isOpen: entry.text.length <= SHORT_OUTPUT };
    case 'reply':
      return { ...block('reply', 'Claude', 'prose', entry.text), subject: model };
    case 'api-error':
      return block('error', 'Error', 'typed', entry.text);
    case 'compaction-error':
      return block('error', 'Error', 'output', entry.error);
    case 'sent-back':
      return block(
        'hook',
        'A Stop hook sent the agent back',
        'output',
        entry.text.replace(/^Stop hook feedback:\s*/, ''),
      );
    case 'notice':
      return block('hook', 'Claude Code told the user', 'output', entry.text);
    case 'interruption':
      return block('note', 'Interrupted by the user.');
    case 'own-prompt':
      return block('folded', 'claude-safe started the next turn', 'typed', entry.text);
    case 'thinking':
      return block('folded', 'Thinking', 'prose', entry.text);
    case 'team-message':
      return entry.text ? block('folded', `Message from ${entry.from}`, 'prose', entry.text) : undefined;
    case 'task-notice': {
      const { summary, details } = describeTaskNotice(entry.text);
      return { ...block('folded', 'Notice', 'prose', details), subject: summary };
    }
    case 'summary':
      return block('folded', SUMMARY, 'prose', entry.text);
    case 'attachment':
      if (!entry.hookContext) return undefined;
      return block(
        'folded',
        entry.hookContext.includes(`# ${BRIEF_MARK}`) ? BRIEF : 'Context from a hook',
        'output',
        entry.hookContext,
      );
    case 'other':
      return block('folded', entry.label, 'output', entry.text);
    case 'boundary':
      return { ...block('compaction', 'Compaction'), subject: describeCompaction(entry) };
    default:
      return undefined;
  }
}

export function blockOfEvent({ kind, at, detail = kind }: JournalEntry): Block {
  const ref = eventAnchor(at);
  if (kind === 'brief')
    return { kind: 'folded', ref, at, label: BRIEF, parts: [{ form: 'output', text: detail, ref }] };
  return { kind: 'note', ref, at, label: kind === 'restart' ? `Restarted. ${detail}` : detail, parts: [] };
}

export function describeCompaction({
  trigger,
  tokensBefore,
}: {
  trigger?: string | null;
  tokensBefore?: number | null;
}): string {
  return [trigger && `(${trigger})`, tokensBefore && `at ${count(tokensBefore, 'token')}`].filter(Boolean).join(' ');
}
