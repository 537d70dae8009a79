// How a tool's call and its result read together.

import { structuredPatch } from 'diff';
import type { Entry } from '../claude/transcript/entries.ts';
import type { Edit, Hunk } from '../claude/transcript/tool-calls.ts';
import { viewOfCall } from '../claude/transcript/tool-calls.ts';
import type { Block, Image, Part } from './item.ts';

type Of<Kind> = Extract<Entry, { kind: Kind }>;
type Placed = { ref: string; at: string | undefined };

/** Either half may be missing. `agentId` is that of the subagent that the call started. */
export type Call = {
  kind: 'pair';
  toolUseId: string;
  request?: Of<'tool-call'> & Placed;
  result?: Of<'tool-result'> & Placed & { images: Image[]; changedFile?: string; agentId?: string };
};

/** A comparison that finds more changed lines than this gives up, and the edit is shown as a whole replacement. */
const MOST_CHANGES = 2000;

export const TODO_SIGNS: Record<string, string> = { completed: '☑', in_progress: '▶', pending: '☐' };

export function blockOfCall({ request, result }: Call, cwd: string | null): Block {
  const { ref = '', at } = request ?? result ?? {};
  const tool = request?.tool ?? 'Result';
  const { subject, path, command, edits, prose, todos, details } = viewOfCall(tool, request?.input, cwd);
  // The comparison comes before any cut, which could remove the very line that changed.
  const patch = edits && (result?.patch?.map(formatHunk).join('\n') ?? edits.map(compare).join('\n'));
  const checklist = todos?.map(({ text, status }) => `${TODO_SIGNS[status] ?? `[${status}]`} ${text}`).join('\n');
  const parts: (Part | false | '' | undefined)[] = [
    command && { form: 'code', text: command, ref, language: 'bash' },
    details && { form: 'typed', text: details, ref },
    prose && { form: 'prose', text: prose, ref },
    checklist && { form: 'todos', text: checklist, ref },
    patch && { form: 'patch', text: patch, ref, language: path },
    result?.text && {
      form: tool === 'Read' ? 'listing' : 'output',
      text: result.text,
      ref: result.ref,
      language: path,
    },
  ];
  return {
    kind: 'call',
    ref,
    at,
    label: tool,
    subject: path ? undefined : subject,
    path,
    parts: parts.filter((part) => typeof part === 'object'),
    images: result?.images,
    outcome: result ? (result.isError ? 'failed' : undefined) : 'no result',
    isOpen: /^exit_?plan_?mode$/i.test(tool),
    anchors: result ? [result.ref] : [],
    changedFile: result?.changedFile,
  };
}

export function imageOf({ mediaType, base64 }: Of<'image'>): Image {
  return { mediaType, bytes: (base64.length * 3) / 4, base64 };
}

function formatHunk({ oldStart, newStart, lines }: Hunk): string {
  const without = (sign: string): number => lines.filter((line) => line[0] !== sign && line[0] !== '\\').length;
  return [`@@ -${oldStart},${without('+')} +${newStart},${without('-')} @@`, ...lines].join('\n');
}

/** For an edit whose patch was not recorded. Its place in the file is then not known, unless it is the whole file. */
function compare({ before, after }: Edit): string {
  const signed = (sign: string, text: string): string[] =>
    text
      ? text
          .replace(/\n$/, '')
          .split('\n')
          .map((line) => sign + line)
      : [];
  if (!before) return formatHunk({ oldStart: 0, newStart: 1, lines: signed('+', after) });
  const hunks = structuredPatch('', '', `${before}\n`, `${after}\n`, '', '', {
    context: 3,
    maxEditLength: MOST_CHANGES,
  })?.hunks ?? [{ lines: [...signed('-', before), ...signed('+', after)] }];
  return hunks.flatMap(({ lines }) => ['@@', ...lines]).join('\n');
}
