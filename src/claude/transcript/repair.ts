import { hash } from 'node:crypto';
import { isObject } from '../../system/fs/json-file.ts';
import { abridge } from './abridge.ts';
import { type Image, replaceImages, unpairTools } from './record-repairs.ts';
import { blocksOf, isBoundary, isChained, isMessage, parseRecord, type TranscriptRecord } from './records.ts';
import { isWholeRecord, salvage } from './salvage.ts';

export type FaultKind = 'torn-line' | 'image' | 'lone-surrogate' | 'unpaired-tool' | 'broken-parent';

/** `line` counts from 1 and `offset` from 0, in the history before repair. */
export type Fault = { kind: FaultKind; line: number; offset: number; detail: string };

export type RepairOptions = {
  report(fault: Fault): void;
  /** Where the image with this file name will be. */
  imagePath(name: string): string;
  saveImage?(path: string, bytes: Buffer): Promise<void>;
};

type Survey = { uuids: Set<string>; unpaired: Set<string> };
type Report = (kind: FaultKind, detail: string) => void;

/** The history with all that would make a resume fail mended. `lines` is read twice. Sound lines pass byte for byte. */
export async function* repairLines(lines: () => AsyncIterable<Buffer>, options: RepairOptions): AsyncGenerator<Buffer> {
  const survey = await surveyOf(lines());
  let tip: string | null = null;
  let line = 0;
  let offset = 0;
  for await (const original of lines()) {
    line++;
    const report: Report = (kind, detail) => options.report({ kind, line, offset, detail });
    const isWhole = isWholeRecord(original);
    const pieces = isWhole ? [original] : salvage(original);
    if (!isWhole)
      report('torn-line', pieces.length > 0 ? 'kept the whole record in it' : `dropped ${original.length} bytes`);
    for (const piece of pieces) {
      const record = parseRecord(abridge(piece));
      yield record ? await mend(piece, record, { survey, tip, report, options }) : piece;
      if (isChained(record)) tip = record.uuid;
    }
    offset += original.length;
  }
}

async function surveyOf(lines: AsyncIterable<Buffer>): Promise<Survey> {
  const uuids = new Set<string>();
  const calls = new Map<string, string | undefined>();
  const results = new Set<string>();
  let last: TranscriptRecord | undefined;
  for await (const line of lines) {
    for (const piece of isWholeRecord(line) ? [line] : salvage(line)) {
      const record = parseRecord(abridge(piece));
      if (record?.uuid) uuids.add(record.uuid);
      if (!record || !isMessage(record)) continue;
      if (record.type === 'assistant' || record.toolUseResult === undefined) last = record;
      for (const { type, id, tool_use_id: answered } of blocksOf(record)) {
        if (type === 'tool_use' && id) calls.set(id, record.message?.id ?? record.uuid);
        if (type === 'tool_result' && answered) results.add(answered);
      }
    }
  }
  // The calls of the very last reply may simply not have finished, which Claude Code handles itself.
  const lastReply = last?.message?.id ?? last?.uuid;
  const unanswered = [...calls].filter(([id, reply]) => !results.has(id) && reply !== lastReply).map(([id]) => id);
  return { uuids, unpaired: new Set([...unanswered, ...[...results].filter((id) => !calls.has(id))]) };
}

type Context = { survey: Survey; tip: string | null; report: Report; options: RepairOptions };

async function mend(line: Buffer, record: TranscriptRecord, context: Context): Promise<Buffer> {
  const { survey, tip, options } = context;
  const unpaired = blocksOf(record)
    .flatMap((block) => block.id ?? block.tool_use_id ?? [])
    .filter((id) => survey.unpaired.has(id));
  const isOrphan =
    isChained(record) && !isBoundary(record) && !!record.parentUuid && !survey.uuids.has(record.parentUuid);
  const mayHaveImage = line.includes('"image"');
  const mayHaveSurrogate = line.includes('\\ud') || line.includes('\\uD');
  if (unpaired.length === 0 && !isOrphan && !mayHaveImage && !mayHaveSurrogate) return line;

  let isChanged = false;
  const report: Report = (kind, detail) => {
    isChanged = true;
    context.report(kind, detail);
  };
  let json = parseWellFormed(line, () => report('lone-surrogate', 'replaced half a character by U+FFFD'));
  if (mayHaveImage) json = await withoutImages(json, report, options);
  for (const id of unpaired) report('unpaired-tool', `turned ${id} into text`);
  if (unpaired.length > 0) json = unpairTools(json, survey.unpaired);
  if (isOrphan) {
    report('broken-parent', tip ? `linked to the record before it, ${tip}` : 'made it the first record');
    json.parentUuid = tip;
  }
  return isChanged ? Buffer.from(`${JSON.stringify(json)}\n`) : line;
}

function parseWellFormed(line: Buffer, onMend: () => void): Record<string, unknown> {
  let isMended = false;
  const json = JSON.parse(line.toString(), (_key, value: unknown) => {
    if (typeof value !== 'string' || value.isWellFormed()) return value;
    isMended = true;
    return value.toWellFormed();
  });
  if (isMended) onMend();
  return json;
}

async function withoutImages(
  json: Record<string, unknown>,
  report: Report,
  options: RepairOptions,
): Promise<Record<string, unknown>> {
  const images = new Map<string, Buffer>();
  const replaced = replaceImages(json, ({ base64, mediaType }: Image) => {
    const bytes = Buffer.from(base64, 'base64');
    const extension = /^image\/([a-z]{3,4})$/.exec(mediaType)?.[1] ?? 'bin';
    const path = options.imagePath(`${hash('sha256', bytes, 'hex').slice(0, 16)}.${extension}`);
    images.set(path, bytes);
    return `[An image stood here. claude-safe moved it to ${path}]`;
  });
  for (const [path, bytes] of images) {
    await options.saveImage?.(path, bytes);
    report('image', `saved as ${path}`);
  }
  return isObject(replaced) ? replaced : json;
}

/** What `repairLines` would change, without changing it. */
export async function findFaults(lines: () => AsyncIterable<Buffer>): Promise<Fault[]> {
  const faults: Fault[] = [];
  for await (const _ of repairLines(lines, { report: (fault) => faults.push(fault), imagePath: (name) => name }));
  return faults;
}

/** How many messages hang together with the last one. A compaction is no break: what lies before it is summed up. */
export async function measureReach(lines: AsyncIterable<Buffer>): Promise<{ reachable: number; messages: number }> {
  const depths = new Map<string, number>();
  let reachable = 0;
  let messages = 0;
  for await (const line of lines) {
    const record = parseRecord(abridge(line));
    if (!isChained(record)) continue;
    const own = Number(isMessage(record));
    reachable = own + (isBoundary(record) ? reachable : (depths.get(record.parentUuid ?? '') ?? 0));
    depths.set(record.uuid, reachable);
    messages += own;
  }
  return { reachable, messages };
}
