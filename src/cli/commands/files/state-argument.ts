import type { Argv } from 'yargs';
import { listSessionFolders } from '../../../store/sessions.ts';
import { type FoundState, findState } from '../../../worktree/states.ts';
import type { Target } from '../../../worktree/target.ts';
import type { CommandContext } from '../../command.ts';

export type StateArguments = { id: string; paths?: string[]; '--'?: unknown };

export function stateArguments(parser: Argv): Argv<StateArguments> {
  return parser
    .positional('id', { type: 'string', demandOption: true, describe: 'A state\'s id or its start, from "files list"' })
    .positional('paths', { type: 'string', array: true, describe: 'Only these files and folders' });
}

/** As with git, paths may follow `--`. */
export function pathsOf({ paths = [], '--': rest }: StateArguments): string[] {
  return [...paths, ...(Array.isArray(rest) ? rest.map(String) : [])];
}

export async function stateNamed(id: string, context: CommandContext): Promise<FoundState> {
  return findState(await listSessionFolders((await context.settings()).backupDir), id);
}

export function describeCommit({ head, branch }: Pick<Target, 'head' | 'branch'>): string {
  return `${head?.slice(0, 7) ?? 'no commit'}${branch ? ` on ${branch}` : ''}`;
}
