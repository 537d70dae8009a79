// Claude Code's `purge` deletes the data of one project with its subfolders, or of all. It does not report what it
// deleted in a form that we can read, so we compare what it has before and after.
import { existsSync } from 'node:fs';
import { readdir } from 'node:fs/promises';
import { homedir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { ifReadable } from '../../system/errors.ts';
import { isObject } from '../../system/fs/json-file.ts';
import { realPathOf } from '../../system/fs/paths.ts';
import { projectsDir } from '../paths.ts';
import { listTranscripts, projectDirFor } from '../transcript/files.ts';
import { readSettings } from './settings-files.ts';

/** The ids of Claude Code's sessions, the paths of its project dirs, and the folders that its configuration names. */
export type Holdings = { sessionIds: Set<string>; dirs: Set<string>; configured: Set<string> };

/** The folder that the command names, which is `/` for all projects, and whether it goes ahead without a question. */
export type PurgeRequest = { target: string | undefined; isConfirmed: boolean };

export async function readHoldings(): Promise<Holdings> {
  const { projects } = await readSettings(join(process.env.CLAUDE_CONFIG_DIR || homedir(), '.claude.json'));
  const names = await ifReadable(readdir(projectsDir()));
  return {
    sessionIds: new Set((await listTranscripts()).map(({ sessionId }) => sessionId)),
    dirs: new Set(names ? [projectsDir(), ...names.map((name) => join(projectsDir(), name))] : []),
    configured: new Set(Object.keys(isObject(projects) ? projects : {})),
  };
}

export function describePurge(args: string[]): PurgeRequest {
  const given = args.slice(args.indexOf('purge') + 1);
  const [path, ...others] = given.filter((word) => !word.startsWith('-'));
  const flags = given.filter((word) => word.startsWith('-') && word !== '--all');
  const isAll = given.includes('--all');
  // With a dry run, or arguments that Claude Code refuses, no folder is being purged.
  if (others.length > 0 || isAll === (path !== undefined) || flags.some((flag) => flag !== '-y' && flag !== '--yes'))
    return { target: undefined, isConfirmed: false };
  return { target: path === undefined ? '/' : realPathOf(resolve(path)), isConfirmed: flags.length > 0 };
}

/** Whether the purge has removed the project that `cwd` belongs to: that of `cwd` itself, or of a folder above it. */
export function hasPurged(cwd: string, before: Holdings, after: Holdings): boolean {
  const went = (kind: 'dirs' | 'configured', name: string): boolean => before[kind].has(name) && !after[kind].has(name);
  if (existsSync(projectDirFor(cwd))) return false;
  for (let dir = cwd; dir !== dirname(dir); dir = dirname(dir))
    if (went('dirs', projectDirFor(dir)) || went('configured', dir)) return true;
  return went('dirs', projectsDir());
}
