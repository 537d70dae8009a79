// Tells a person's words from what Claude Code, an editor or we put in their place, by the record's shape.

import * as z from 'zod/mini';
import { isObject, parseJson } from '../../system/fs/json-file.ts';
import { maybe, shape } from '../../system/schema.ts';
import type { Entry } from './entries.ts';
import type { TranscriptRecord } from './records.ts';
import { blocksIn, blocksOf, textOf } from './records.ts';
import { unescaped } from './task-notices.ts';
import { isTeamMail, readTeamMail, withoutMessages } from './team-messages.ts';

/** The start of every prompt that we submit, so that none is taken for the user's request. */
export const OWN_PROMPT_MARK = '[claude-safe]';

const MACHINE_TEXT = /^\s*<(local-command-|(bash|agent)-notification>)/;
const OUTPUT = /<((?:bash|local-command)-std(?:out|err))>(.*)<\/\1>/gs;
const COMMAND = /<(command-(?:name|message|args)|bash-input)>.*<\/\1>/gs;
const INTERRUPTION = /^\[Request interrupted by user[^\]]*\]/;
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
  if (text.startsWith(OWN_PROMPT_MARK)) return [{ kind: 'own-prompt', text }];
  const shellCommand = /^\s*<bash-input>(.*)<\/bash-input>/s.exec(text)?.[1];
  if (shellCommand !== undefined) return [{ kind: 'user-command', text: `!${shellCommand}` }, ...readOutput(text)];
  if (/^\s*<(bash|local-command)-std(out|err)>/.test(text)) return readOutput(text);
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

/** What is typed after these few commands is a side question, or a message to Claude Code's makers. */
export function isKeptFromAgent(command: string): boolean {
  return /^\/(btw|feedback|bug)\s/.test(command);
}

function readOutput(text: string): Entry[] {
  const streams = [...text.matchAll(OUTPUT)].map(([, , output = '']) => unescaped(output)?.trimEnd());
  return streams.length > 0 ? [{ kind: 'command-output', text: streams.filter(Boolean).join('\n') }] : [];
}

/** What a block of text holds beyond `entries`, which were read from its record. */
export function withoutWhatWasRead(text: string, entries: Entry[]): string {
  const has = (...kinds: Entry['kind'][]): boolean => entries.some(({ kind }) => kinds.includes(kind));
  const wasRead = (part: string): boolean =>
    entries.some((entry) => entry.kind !== 'tool-result' && 'text' in entry && entry.text?.includes(part.trim()));
  if (wasRead(text)) return '';
  if (isTeamMail(text)) return withoutMessages(text, wasRead);
  const words = text.replace(NOTES_IN_FRONT, '');
  const notes = text.slice(0, text.length - words.length);
  if (wasRead(words)) return notes;
  if (has('interruption')) return notes + words.replace(INTERRUPTION, '');
  const rest = has('request', 'possible-request', 'user-command') ? words.replace(COMMAND, '') : words;
  return notes + (has('command-output', 'compaction-error') ? rest.replace(OUTPUT, '') : rest);
}

export function readQueueOperation({ operation, content }: TranscriptRecord): Entry[] {
  if (operation !== 'enqueue' && operation !== undefined)
    return [{ kind: 'cue', cue: operation === 'remove' && content === undefined ? 'queue-absorbed' : 'queue-left' }];
  return readTyped({}, content).flatMap((entry): Entry[] => {
    if (entry.kind === 'task-notice') return [entry];
    if (entry.kind !== 'request' || isMachineMade(entry.text) || isTeamMail(textOf(content))) return [];
    return [{ ...entry, kind: 'possible-request', via: entry.text.startsWith('/') ? 'queued-command' : 'queue' }];
  });
}

/** A queue row does not say who wrote it. Claude Code queues its own news as one XML element, or as JSON about a task. */
function isMachineMade(text: string): boolean {
  const json = text.startsWith('{') ? parseJson(text) : undefined;
  return NOTE_BLOCK.test(text) || (isObject(json) && 'task_id' in json);
}

const answered = shape({
  questions: z.array(z.unknown()),
  answers: z.record(z.string(), z.union([z.string(), z.array(z.string())])),
  annotations: maybe(z.record(z.string(), z.object({ notes: maybe(z.string()) }))),
});
const approvedPlan = shape({ isAgent: z.literal(false), filePath: z.string() });

/** What the user typed or chose in a dialog, which arrives in the result of the call that opened it. */
export function readRemarks(record: TranscriptRecord): Entry[] {
  const { answers = {}, annotations } = answered(record.toolUseResult) ?? {};
  const plan = approvedPlan(record.toolUseResult);
  const feedback = blocksOf(record).flatMap(({ type, text = '', content, is_error: isError }) => {
    if (isError) return REFUSAL.exec(textOf(content))?.[1]?.split('\n\nNote: The user')[0] ?? [];
    // What is typed with an approval follows the result. Few versions mark it as a person's words.
    const isTyped = type === 'text' && !NOTE_BLOCK.test(text) && readPrompt(text)[0]?.kind === 'request';
    return isTyped && (record.holdsPersonsWords ?? !(record.isMeta || loadsTools(record))) ? text : [];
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

/** Claude Code adds a line of its own to the result of a search for tools. */
function loadsTools(record: TranscriptRecord): boolean {
  return blocksOf(record).some(({ content }) => blocksIn(content).some(({ type }) => type === 'tool_reference'));
}
