import { readdir, stat } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { ifReadable } from '../../system/errors.ts';
import { projectsDir } from '../paths.ts';
import { isUuid } from '../session-id.ts';

/** A session in Claude Code's own folder. `path` may be missing while its side folder is still there. */
export type TranscriptFile = { sessionId: string; path: string; modifiedAt: number };

const LONGEST_NAME = 200;

/** Where Claude Code keeps the sessions of `cwd`. Different folders can share one, so never decode the name. */
export function projectDirFor(cwd: string): string {
  const { CLAUDE_CONFIG_DIR, CLAUDE_CODE_PROJECT_DIR_NAME: chosenName = '' } = process.env;
  if (CLAUDE_CONFIG_DIR && /^[\w-]{1,64}$/.test(chosenName)) return join(projectsDir(), chosenName);
  return join(
    projectsDir(),
    cwd
      .normalize('NFC')
      .replace(/[^a-zA-Z0-9]/g, '-')
      .slice(0, LONGEST_NAME),
  );
}

export function transcriptPathFor(cwd: string, sessionId: string): string {
  return join(projectDirFor(cwd), `${sessionId}.jsonl`);
}

/** The sessions in one project dir, or in all, the latest first. */
export async function listTranscripts(projectDir?: string): Promise<TranscriptFile[]> {
  const found: TranscriptFile[] = [];
  for (const dir of projectDir ? [projectDir] : await listProjectDirs()) {
    const names = (await ifReadable(readdir(dir))) ?? [];
    const ids = new Set(names.map((name) => basename(name, '.jsonl')).filter(isUuid));
    for (const id of ids) found.push(...(await describe(dir, id)));
  }
  return found.sort((a, b) => b.modifiedAt - a.modifiedAt);
}

/** Searches by id, since a transcript moves when its session enters a worktree. */
export async function findTranscript(sessionId: string): Promise<TranscriptFile | undefined> {
  const found = await Promise.all((await listProjectDirs()).map((dir) => describe(dir, sessionId)));
  return found.flat().sort((a, b) => Number(b.exists) - Number(a.exists) || b.modifiedAt - a.modifiedAt)[0];
}

async function listProjectDirs(): Promise<string[]> {
  return ((await ifReadable(readdir(projectsDir()))) ?? []).map((name) => join(projectsDir(), name));
}

async function describe(dir: string, sessionId: string): Promise<(TranscriptFile & { exists: boolean })[]> {
  const path = join(dir, `${sessionId}.jsonl`);
  const file = await ifReadable(stat(path));
  const stats = file ?? (await ifReadable(stat(join(dir, sessionId))));
  return stats ? [{ sessionId, path, modifiedAt: stats.mtimeMs, exists: file !== undefined }] : [];
}

/** Every transcript by its session's id, from one look at each project. */
export async function transcriptPaths(): Promise<Map<string, string[]>> {
  const paths = new Map<string, string[]>();
  for (const dir of await listProjectDirs()) {
    for (const name of (await ifReadable(readdir(dir))) ?? []) {
      const id = name.slice(0, -'.jsonl'.length);
      if (name.endsWith('.jsonl')) paths.set(id, [...(paths.get(id) ?? []), `${dir}/${name}`]);
    }
  }
  return paths;
}
