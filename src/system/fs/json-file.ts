import { readFileSync } from 'node:fs';
import { explain, ifExistsSync, SafeError } from '../errors.ts';
import { DEEPEST_NESTING, isNestedTooDeeply } from '../nesting.ts';
import { decodeText } from '../text/decode.ts';
import { statIfExists } from './stamp.ts';

/** Reads JSON as people save it: with a BOM, as UTF-16, with comments or trailing commas. Undefined if absent or blank. */
export async function readJsonFile(path: string): Promise<unknown> {
  const text = readText(path);
  if (!text.trim()) return undefined;
  if (isNestedTooDeeply(text))
    throw new SafeError('BAD_JSON', `${path} is nested more than ${DEEPEST_NESTING} levels deep.`, {
      hint: 'Look for brackets that are opened again and again.',
    });
  return parseJson(text) ?? (await import('./lenient-json.ts')).parseLeniently(path, text);
}

function readText(path: string): string {
  try {
    // Most of the files that a launch looks for are missing, and an exception for each would delay Claude Code.
    return statIfExists(path) ? decodeText(ifExistsSync(() => readFileSync(path)) ?? Buffer.alloc(0)) : '';
  } catch (cause) {
    throw new SafeError('BAD_JSON', `Cannot read ${path}. ${explain(cause)}`, { cause });
  }
}

export function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Undefined for text that is not JSON. */
export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (error instanceof SyntaxError) return undefined;
    throw error;
  }
}
