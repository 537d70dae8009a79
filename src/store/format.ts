import { readFile } from 'node:fs/promises';
import * as z from 'zod/mini';
import { ifExists, SafeError } from '../system/errors.ts';
import { writeDurably } from '../system/fs/durable.ts';

/** The version of every file that we store. docs/storage.md describes the format. */
export const FORMAT_VERSION = 1;

export const processIdentitySchema = z.object({
  pid: z.int().check(z.positive()),
  startTime: z.string(),
  bootId: z.string(),
});

const versioned = z.object({ formatVersion: z.int() });

/** Checking a large file takes many times as long as parsing it, and a run reads the same manifest and index again and again. */
const LARGE = 100_000;
const lastLarge = new WeakMap<z.ZodMiniType, { text: string; checked: string }>();

/** Undefined if there is no such file. Throws `NEWER_FORMAT` or `DAMAGED_FILE`. */
export async function readStored<T>(path: string, schema: z.ZodMiniType<T>): Promise<T | undefined> {
  const text = await ifExists(readFile(path, 'utf8'));
  if (text === undefined) return undefined;
  const last = lastLarge.get(schema);
  if (last?.text === text) return JSON.parse(last.checked);
  const value = parseStored(path, text, schema);
  if (text.length > LARGE) lastLarge.set(schema, { text, checked: JSON.stringify(value) });
  return value;
}

export function parseStored<T>(path: string, text: string, schema: z.ZodMiniType<T>): T {
  try {
    const json: unknown = JSON.parse(text);
    const { formatVersion } = versioned.parse(json);
    if (formatVersion <= FORMAT_VERSION) return schema.parse(json);
    throw new SafeError('NEWER_FORMAT', `${path} has format ${formatVersion}, which is newer than this claude-safe.`, {
      hint: 'Upgrade claude-safe; the file was left untouched.',
    });
  } catch (cause) {
    if (cause instanceof SafeError) throw cause;
    throw new SafeError('DAMAGED_FILE', `${path} is damaged.`, {
      hint: 'Replace it with a good copy, or rename it.',
      cause,
    });
  }
}

export async function writeStored(path: string, value: object): Promise<void> {
  await writeDurably(path, `${JSON.stringify({ formatVersion: FORMAT_VERSION, ...value }, null, 2)}\n`);
}
