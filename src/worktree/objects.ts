// Reads the versions of files that git has stored. These are git's own bytes, which no filter has touched.

import { createHash, randomUUID } from 'node:crypto';
import { readGit } from '../system/git.ts';

export type Blob = { id: string; bytes: number };
export type Committed = { path: string; id: string; isAdded: boolean };

const RAW_ENTRY = /:\d+ \d+ \w+ (\w+) (\w+)\0([^\0]+)\0/g;

/** The id that git gives this content. The id of any commit shows which hash the repository uses. */
export function blobId(content: Buffer, commit: string | null): string {
  return createHash(commit?.length === 64 ? 'sha256' : 'sha1')
    .update(`blob ${content.length}\0`)
    .update(content)
    .digest('hex');
}

/** Each name is an id or `COMMIT:PATH`. The result is in the same order, and undefined where git has no such file. */
export async function findBlobs(root: string, names: string[]): Promise<(Blob | undefined)[]> {
  if (names.length === 0) return [];
  // Git reads one name from each line, and takes an empty one for missing.
  const input = names.map((name) => `${/[\r\n]/.test(name) ? '' : name}\n`).join('');
  const lines = (await readGit(root, ['cat-file', '--batch-check'], { input })).stdout.split('\n');
  return names.map((_, index) => {
    const [, id, bytes] = /^(\w+) blob (\d+)$/.exec(lines[index] ?? '') ?? [];
    return id ? { id, bytes: Number(bytes) } : undefined;
  });
}

/** The text of each named file, by its name. One that is missing or longer than `limit` bytes is left out. */
export async function readBlobs(root: string, names: string[], limit: number): Promise<Map<string, string>> {
  const found = (await findBlobs(root, names)).flatMap((blob, index) =>
    blob && blob.bytes <= limit ? { id: blob.id, name: names[index] ?? '' } : [],
  );
  if (found.length === 0) return new Map();
  const separator = randomUUID();
  const input = found.map(({ id }) => `${id}\n`).join('');
  const texts = (await readGit(root, ['cat-file', `--batch=${separator}`], { input })).stdout.split(`${separator}\n`);
  return new Map(found.map(({ name }, index) => [name, texts[index + 1] ?? '']));
}

/** What the commits made since a time hold. A stash is a commit too, and its reflog lists it until it is dropped. */
export async function committedSince(root: string, oldHead: string | null, since: number): Promise<Committed[]> {
  const commits = ['--ignore-missing', '--reflog', '--branches', 'HEAD', ...(oldHead ? [`^${oldHead}`] : [])];
  const files = ['--format=', '--raw', '--no-abbrev', '--no-renames', '--root', '-m', '-z'];
  const { stdout } = await readGit(root, ['log', `--since=@${Math.floor(since / 1000)}`, ...files, ...commits, '--']);
  return [...stdout.matchAll(RAW_ENTRY)].map(([, id = '', status, path = '']) => ({
    path,
    id,
    isAdded: status === 'A',
  }));
}
