// `enable` makes two links: from Claude Code's skills folder to `enabled` in our data folder, and from there to a copy
// of the plugin. An upgrade replaces only the second, so nothing but `enable` can ever bring the first one back.

import { cpSync, existsSync, lstatSync, mkdirSync, readlinkSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { skillsEntry } from '../claude/cli/skills-dir.ts';
import { MANIFEST_DIR } from '../claude/hooks/plugin.ts';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { PRIVATE_DIR, temporaryBeside } from '../system/fs/durable.ts';
import { abbreviateHome } from '../system/fs/paths.ts';

export const ENABLED = 'enabled';
const DISABLED = 'disabled';

/** `closing` is off for new sessions, while those that were open at `since` still need the plugin's files. */
export type LinkState =
  { kind: 'off' | 'taken' } | { kind: 'on'; target: string } | { kind: 'closing'; target: string; since: number };

export function readLink(): LinkState {
  const stats = ifExistsSync(() => lstatSync(skillsEntry()));
  if (!stats) return { kind: 'off' };
  const target = stats.isSymbolicLink() ? (ifExistsSync(() => readlinkSync(skillsEntry())) ?? '') : '';
  const name = basename(dirname(target)) === 'claude-safe' ? basename(target) : '';
  if (name === ENABLED) return { kind: 'on', target };
  return name === DISABLED ? { kind: 'closing', target, since: stats.mtimeMs } : { kind: 'taken' };
}

export function refuseIfTaken(): void {
  if (readLink().kind !== 'taken') return;
  throw new SafeError(
    'NAME_TAKEN',
    `${abbreviateHome(skillsEntry())} is there already, and "enable" did not make it.`,
    {
      hint: 'Rename or remove it, and try again.',
    },
  );
}

/** Atomic, because Claude Code may look at any moment. */
export function replaceLink(path: string, target: string): void {
  if (ifExistsSync(() => readlinkSync(path)) === target) return;
  mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIR });
  const temporary = temporaryBeside(path);
  symlinkSync(target, temporary);
  renameSync(temporary, path);
}

/**
 * An open session fails every hook, on screen, once the folder that it loaded has gone. So while there are any, the link
 * leads to a copy with no manifest, which they can go on using and which no new session takes for a plugin.
 */
export function closeLink(hasOpenSessions: boolean): void {
  const link = readLink();
  if (!('target' in link)) return;
  if (!hasOpenSessions || !existsSync(link.target)) rmSync(skillsEntry(), { force: true });
  else if (link.kind === 'on') {
    const copy = join(dirname(link.target), DISABLED);
    const filter = (path: string): boolean => basename(path) !== MANIFEST_DIR;
    cpSync(link.target, copy, { recursive: true, dereference: true, preserveTimestamps: true, filter });
    replaceLink(skillsEntry(), copy);
  }
}
