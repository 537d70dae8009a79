import { existsSync } from 'node:fs';
import { readdir, readFile, rm } from 'node:fs/promises';
import { dirname, join, relative } from 'node:path';
import { ifExists, ifReadable, SafeError } from '../../system/errors.ts';
import { makePrivateDir, removeIfEmpty, writeDurably } from '../../system/fs/durable.ts';
import { listFiles } from '../../system/fs/tree.ts';
import type { Store, StoredObject } from './store.ts';

/** A store in a folder, such as one on a network disk. */
export function folderStore(root: string): Store {
  // Making the folder here would put the replica underneath the mount point of a disk that is not mounted.
  function pathOf(key: string): string {
    if (existsSync(root)) return join(root, key);
    throw new SafeError('STORE_UNAVAILABLE', `The replica's folder ${root} is not there.`, {
      hint: 'Mount its disk, or create it.',
    });
  }

  return {
    async list(prefix) {
      const [start = ''] = prefix.split('/');
      const objects: StoredObject[] = [];
      for (const name of (await readdir(pathOf(''))).filter((each) => each.startsWith(start))) {
        // The root of a disk has folders that are not ours to read, such as lost+found.
        for (const { path, bytes, modifiedAt } of (await ifReadable(listFiles(join(root, name)))) ?? [])
          objects.push({ key: relative(root, path), bytes, modifiedAt });
      }
      return objects.filter(({ key }) => key.startsWith(prefix));
    },
    get: async (key) => ifExists(readFile(pathOf(key))),
    async put(key, bytes) {
      await makePrivateDir(dirname(pathOf(key)));
      await writeDurably(pathOf(key), bytes);
    },
    async remove(key) {
      await rm(pathOf(key), { force: true });
      await removeIfEmpty(dirname(pathOf(key)));
    },
  };
}
