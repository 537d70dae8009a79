import type { SessionFolder } from '../store/session-folder.ts';
import { count, formatAge } from '../system/text/format.ts';
import { listRecordFiles, readRecords } from './records.ts';
import { worktreeOf } from './save.ts';
import { type LeftOut, stateSchema } from './states.ts';
import { describeLeftOut, listSome } from './wording.ts';

/** `savedAt` and `leftOut` are those of the latest state. */
export type Coverage = { inGit: boolean; states: number; savedAt: string | null; leftOut: LeftOut[] };

/** `parts` come oldest first. */
export async function coverageOf(parts: SessionFolder[], cwd: string | null): Promise<Coverage> {
  const inGit = cwd !== null && (await worktreeOf(cwd)) !== undefined;
  const states = (await Promise.all(parts.map((folder) => listRecordFiles(folder, 'states')))).flat().length;
  for (const folder of parts.toReversed())
    for await (const { createdAt: savedAt, leftOut, isUndo } of readRecords(folder, 'states', stateSchema))
      if (!isUndo) return { inGit, states, savedAt, leftOut };
  return { inGit, states, savedAt: null, leftOut: [] };
}

export function describeCoverage({ inGit, states, savedAt, leftOut }: Coverage): string {
  const saved = savedAt && `uncommitted files saved ${count(states, 'time')}, most recently ${formatAge(savedAt)}`;
  if (!inGit) return `not saved, since this folder is not in a git repository${saved ? `; ${saved}` : ''}`;
  if (!saved) return 'none saved yet; they are saved at each turn, unless saveFiles is off';
  return leftOut.length > 0 ? `${saved}; left out: ${listSome(leftOut.map(describeLeftOut))}` : saved;
}
