// Tells a person's words from what Claude Code, an editor or we put in their place, by the record's shape.

import * as z from 'zod/mini';
import { maybe } from '../../system/schema.ts';
import type { Entry } from './entries.ts';
import type { TranscriptRecord } from './records.ts';
import { blocksIn, blocksOf, textOf } from './records.ts';
import { isTeamMail, readTeamMail } from './team-messages.ts';

/** The start of every prompt that we submit, so that none is taken for the user's request. */
export const OWN_PROMPT_MARK = '[claude-safe]';

const MACHINE_TEXT = /^\s*<(local-command-|bash-(input|stdout|stderr))/;
const NOTES_IN_FRONT = /^(\s*<(ide_\w+|system-reminder)>.*?<\/\2>)+\s*/s;
/** Beside other text, a block that is one element with a compound name is a note of some program's. */
const NOTE_BLOCK = /^\s*<([a-z]+[_-][\w-]+)>.*<\/\1>\s*$/s;
const REFUSAL =
  /^(?:The user doesn't want to proceed|Permission for this tool use was denied)[^\n]*the user said:\n(.*)$/s;

export function readTyped({ isMeta, origin }: Pick<TranscriptRecord, 'isMeta' | 'origin'>, content: unknown): Entry[] {
  const blocks = blocksIn(content).flatMap(({ text }) => text ?? []);
  const own = blocks.filter((text) => !NOTE_BLOCK.test(text));
  const isHuman = !isMeta && (origin?.kind ?? 'human') === 'human';
  const text = (own.length > 0 ? own : blocks).join('\n');
  if (isTeamMail(text)) return readTeamMail(text);
  return readPrompt(text).filter(({ kind }) => isHuman || !kind.endsWith('request'));
}

export function readPrompt(whole: string): Entry[] {
  const text = whole.replace(NOTES_IN_FRONT, '');
  if (text.trimStart().startsWith('<task-notification>')) return [{ kind: 'task-notice', text }];
  if (text.startsWith('[Request interrupted by user')) return [{ kind: 'interruption' }];
  if (text.startsWith(OWN_PROMPT_MARK)) return [{ kind: 'own-prompt' }];
  if (!text.trim() || MACHINE_TEXT.test(text) || isTeamMail(text)) return [];
  const firstTag = /^\s*<command-(name|message)>/.exec(text)?.[1];
  if (!firstTag) return [{ kind: 'request', text }];
  const name = /<command-name>(.*?)<\/command-name>/s.exec(text)?.[1] ?? '';
  const args = /<command-args>(.*)<\/command-args>/s.exec(text)?.[1] ?? '';
  const line = `${name} ${args}`.trim();
  // A command that is a prompt is written with its message first, and one that Claude Code runs with its name first.
  return [
    firstTag === 'message' ? { kind: 'request', text: line } : { kind: 'possible-request', via: 'command', text: line },
  ];
}

export function readQueueOperation({ operation, content }: TranscriptRecord): Entry[] {
  if (operation !== 'enqueue' && operation !== undefined)
    return [{ kind: 'cue', cue: operation === 'remove' && content === undefined ? 'queue-absorbed' : 'queue-left' }];
  return readPrompt(content ?? '').flatMap((entry): Entry[] => {
    if (entry.kind === 'task-notice') return [entry];
    return entry.kind === 'request' && !entry.text.startsWith('/')
      ? [{ ...entry, kind: 'possible-request', via: 'queue' }]
      : [];
  });
}

const answersSchema = z.object({
  questions: z.array(z.unknown()),
  answers: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
  annotations: maybe(z.record(z.string(), z.object({ notes: maybe(z.string()) }))),
});
const planSchema = z.object({ isAgent: z.literal(false), filePath: z.string() });

/** What the user typed or chose in a dialog, which arrives in the result of the call that opened it. */
export function readRemarks(record: TranscriptRecord): Entry[] {
  const { answers = {}, annotations } = answersSchema.safeParse(record.toolUseResult).data ?? {};
  const plan = planSchema.safeParse(record.toolUseResult).data;
  const feedback = blocksOf(record).flatMap(({ type, text = '', content, is_error: isError }) => {
    if (isError) return REFUSAL.exec(textOf(content))?.[1]?.split('\n\nNote: The user')[0] ?? [];
    // What is typed with an approval follows the result.
    return type === 'text' &&
      !NOTE_BLOCK.test(text) &&
      readPrompt(text)[0]?.kind === 'request' &&
      record.holdsPersonsWords
      ? text
      : [];
  });
  return [
    ...Object.entries(answers).map(([question, answer]): Entry => {
      const notes = annotations?.[question]?.notes;
      return {
        kind: 'remark',
        how: 'answer',
        text: `${question} → ${[answer].flat().join(', ')}${notes ? ` (${notes})` : ''}`,
      };
    }),
    ...feedback.map((text): Entry => ({ kind: 'remark', how: 'feedback', text })),
    ...(plan ? [{ kind: 'remark', how: 'plan', text: plan.filePath } as const] : []),
  ];
}
