import { isObject, parseJson } from '../../system/fs/json-file.ts';
import { abridge } from './abridge.ts';
import { parseLine } from './records.ts';

/** A torn record is followed by at most a few whole ones, and each try costs a parse. */
const MOST_TRIES = 200;

export function isWholeRecord(line: Buffer): boolean {
  return isObject(parseLine(abridge(line)));
}

/** The whole records inside a damaged line, each as a line: between runs of NULs, or after a torn record. */
export function salvage(line: Buffer): Buffer[] {
  return line
    .toString('latin1')
    .split(/\0+/)
    .flatMap((piece) => recordAtEnd(piece.trimEnd()) ?? [])
    .map((record) => Buffer.from(`${record}\n`, 'latin1'));
}

function recordAtEnd(text: string): string | undefined {
  let start = text.indexOf('{"');
  for (let tries = 0; start !== -1 && tries < MOST_TRIES; tries++, start = text.indexOf('{"', start + 1)) {
    const found = parseJson(text.slice(start));
    // A torn record can end in one of its own inner objects.
    if (isObject(found) && 'type' in found && (start === 0 || 'sessionId' in found || 'uuid' in found))
      return text.slice(start);
  }
  return undefined;
}
