// What is said about saved files, in the same words during a run and by the commands.

import { join, relative } from 'node:path';
import { repositoryRoot } from '../system/fs/repository.ts';
import { count } from '../system/text/format.ts';
import { oneLine, shellQuote, shorten } from '../system/text/plain.ts';
import type { LeftOut, Loss } from './states.ts';

const NAMES_SHOWN = 5;
const COMMAND_LIMIT = 80;
/** With more files than this, the command that brings them back names the loss instead. */
const PATHS_IN_COMMAND = 3;

const REASONS_TO_LEAVE_OUT: Record<string, string> = {
  'file-too-large': 'over 10 MB',
  'state-too-large': 'over the limit of 200 MB in all',
  'too-many': 'over the limit of 10,000 files',
  'not-a-file': 'not a plain file',
  unreadable: 'not readable',
  name: 'a name that cannot be stored',
  repository: 'a repository of its own',
  late: 'not saved in time',
};

const REASONS_FOR_WHOLE_WORKTREE: Record<string, string> = {
  home: 'untracked files (the repository holds your home folder)',
  late: 'whatever the command changed first (git did not answer in time)',
};

export function describeLeftOut({ path, reason }: LeftOut): string {
  const whole = path === '.' ? REASONS_FOR_WHOLE_WORKTREE[reason] : undefined;
  return whole ?? `${oneLine(path)} (${REASONS_TO_LEAVE_OUT[reason] ?? oneLine(reason)})`;
}

export function listSome(names: string[]): string {
  const shown = names.slice(0, NAMES_SHOWN).map(oneLine).join(', ');
  return names.length > NAMES_SHOWN ? `${shown} and ${names.length - NAMES_SHOWN} more` : shown;
}

export function quoteCommand(command: string): string {
  return `\`${shorten(oneLine(command), COMMAND_LIMIT)}\``;
}

export function describeLoss({ command, paths }: Pick<Loss, 'command' | 'paths'>): string {
  return `${quoteCommand(command)} removed uncommitted changes to ${count(paths.length, 'file')} (${listSome(paths)}).`;
}

/** Brings back what was lost and nothing else, when it is typed in `cwd`. Without a `cwd`, it works in any folder. */
export function commandToUndo({ stateId, root, paths, isWholeState }: Loss, cwd?: string): string {
  // Claude Code's own worktrees lie inside the project, and it removes one as soon as it has no changes.
  const isHere = cwd !== undefined && repositoryRoot(cwd) === root;
  const named = paths.map((path) => (isHere ? relative(cwd, join(root, path)) : join(root, path)));
  const canName = named.length <= PATHS_IN_COMMAND && named.every((path) => path === oneLine(path) && path[0] !== '-');
  const which = isWholeState ? [] : canName ? named.map(shellQuote) : ['--lost'];
  return ['claude-safe files restore', stateId, ...which, ...(isHere ? [] : ['--to', shellQuote(root)])].join(' ');
}
