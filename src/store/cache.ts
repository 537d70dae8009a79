// Files in the state folder that only save work. One that cannot be used counts as empty, and one that cannot be
// written is done without. Their content is ours alone and is checked as a whole, which is far quicker than by field.
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { crc32 } from 'node:zlib';
import * as z from 'zod/mini';
import { hasCode, isUnusableFolder } from '../system/errors.ts';
import { PRIVATE_DIR, PRIVATE_FILE } from '../system/fs/durable.ts';
import { stateDir } from '../system/fs/paths.ts';
import { FORMAT_VERSION, parseStored } from './format.ts';

const schema = z.object({ checksum: z.number(), content: z.string() });

/** `shape` is raised whenever the content's type changes. */
export function cacheFile<T>(name: string, shape: number): { read(): T | undefined; write(content: T): void } {
  const path = (): string => stateDir('cache', `${name}.json`);
  return {
    read() {
      try {
        const { checksum, content } = parseStored(path(), readFileSync(path(), 'utf8'), schema);
        return checksum === crc32(content, shape) ? JSON.parse(content) : undefined;
      } catch (error) {
        if (isUnusableFolder(error) || hasCode(error, 'ENOENT', 'DAMAGED_FILE', 'NEWER_FORMAT')) return undefined;
        throw error;
      }
    },
    write(value) {
      const content = JSON.stringify(value);
      const temporary = `${path()}.${process.pid}`;
      try {
        mkdirSync(dirname(path()), { recursive: true, mode: PRIVATE_DIR });
        writeFileSync(
          temporary,
          JSON.stringify({ formatVersion: FORMAT_VERSION, checksum: crc32(content, shape), content }),
          { mode: PRIVATE_FILE },
        );
        renameSync(temporary, path());
      } catch (error) {
        if (!isUnusableFolder(error)) throw error;
      }
    },
  };
}
