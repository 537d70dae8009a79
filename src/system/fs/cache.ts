// Every file that only saves work goes through here. One that cannot be read counts as empty, and one that cannot be
// written is done without. The content is checked by one hash, which is far quicker than checking it field by field.
import { existsSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ignoringSync, UNUSABLE_FOLDER } from '../errors.ts';
import { quickHash } from '../text/hash.ts';
import { PRIVATE_DIR, PRIVATE_FILE, temporaryBeside } from './durable.ts';
import { isObject, parseJson } from './json-file.ts';
import { stateDir } from './paths.ts';

const FORMAT_VERSION = 1;

export type Cache<T> = { read(): T | undefined; write(content: T): void };

/** Raise `shape` whenever the content changes its type or meaning. A `dir` of the caller's own is never created. */
export function cacheFile<T>(name: string, shape: number, dir?: string): Cache<T> {
  const path = (): string => join(dir ?? stateDir('cache'), `${name}.json`);
  const checksumOf = (content: string): string => `${shape}-${quickHash(content)}`;
  return {
    read() {
      const stored = existsSync(path()) && parseJson(ifUsable(() => readFileSync(path(), 'utf8')) ?? '');
      if (!isObject(stored) || stored.formatVersion !== FORMAT_VERSION) return undefined;
      const { content, checksum } = stored;
      return typeof content === 'string' && checksum === checksumOf(content) ? JSON.parse(content) : undefined;
    },
    write(value) {
      const content = JSON.stringify(value);
      const text = JSON.stringify({ formatVersion: FORMAT_VERSION, checksum: checksumOf(content), content });
      const temporary = temporaryBeside(path());
      ifUsable(() => {
        if (!dir) mkdirSync(stateDir('cache'), { recursive: true, mode: PRIVATE_DIR });
        writeFileSync(temporary, text, { mode: PRIVATE_FILE });
        renameSync(temporary, path());
      });
      ifUsable(() => rmSync(temporary));
    },
  };
}

/** For after saved text was dropped on purpose, since a cache in the state folder may quote it. */
export function clearCaches(): void {
  ifUsable(() => rmSync(stateDir('cache'), { recursive: true }));
}

function ifUsable<T>(operation: () => T): T | undefined {
  return ignoringSync([...UNUSABLE_FOLDER, 'ENOENT', 'EISDIR'], operation);
}
