import { inProjectAround } from '../../claude/project.ts';
import { listTranscripts, projectDirFor } from '../../claude/transcript/files.ts';
import { describeStatus, inProject } from '../../registry/lookup.ts';
import { listTasks } from '../../registry/registry.ts';
import { loadSettings } from '../../settings/load.ts';
import type { Settings } from '../../settings/schema.ts';
import { readHeadline } from '../../store/headline.ts';
import { listSavedSessions, type SavedSession } from '../../store/sessions.ts';
import { formatAge } from '../../system/text/format.ts';
import { oneLine, shorten } from '../../system/text/plain.ts';
import { listStates } from '../../worktree/states.ts';

export type Suggestion = { word: string; meaning: string };

/** The word under the cursor, and what the rest of the command line says about where to look. */
export type Place = { current: string; cwd: string; flags: Partial<Settings> };

const TITLE_SHOWN = 50;

/** This project's sessions, the latest first. An id that none of them starts with is looked for in every project. */
export async function sessionIds({ current, cwd, flags }: Place): Promise<Suggestion[]> {
  const saved = (await listSavedSessions((await loadSettings(flags)).backupDir)).filter(({ folder }) =>
    folder.sessionId.startsWith(current),
  );
  const isHere = inProjectAround(cwd);
  const savedHere = saved.filter(({ manifest }) => manifest?.cwd && isHere(manifest.cwd));
  const unsaved = (await listTranscripts(projectDirFor(cwd))).filter(
    ({ sessionId }) => sessionId.startsWith(current) && !saved.some(({ folder }) => folder.sessionId === sessionId),
  );
  const found = new Map<string, string>();
  for (const session of current && savedHere.length + unsaved.length === 0 ? saved : savedHere)
    if (!found.has(session.folder.sessionId)) found.set(session.folder.sessionId, await describeSession(session));
  for (const { sessionId, modifiedAt } of unsaved)
    found.set(sessionId, `${formatAge(new Date(modifiedAt).toISOString())}, no backup`);
  return [...found].map(([word, meaning]) => ({ word, meaning }));
}

async function describeSession({ folder, manifest }: SavedSession): Promise<string> {
  if (!manifest) return 'its backup cannot be read';
  const title = shorten(oneLine((await readHeadline(folder)).title), TITLE_SHOWN);
  return [formatAge(manifest.activeAt), title].filter(Boolean).join(': ');
}

/** The saved states of uncommitted files, of this project's latest session that has any. */
export async function stateIds({ cwd, flags }: Place): Promise<Suggestion[]> {
  const isHere = inProjectAround(cwd);
  for (const { folder, manifest } of await listSavedSessions((await loadSettings(flags)).backupDir)) {
    const states = manifest?.cwd && isHere(manifest.cwd) ? await listStates(folder) : [];
    if (states.length === 0) continue;
    return states.map(({ id, createdAt, reason }) => ({
      word: id,
      meaning: `${formatAge(createdAt)}: ${shorten(reason, TITLE_SHOWN)}`,
    }));
  }
  return [];
}

export function commandIds({ cwd }: Place): Suggestion[] {
  // A warning would land in the middle of the user's command line. `tasks list` shows it.
  return listTasks(() => {})
    .filter(inProject(cwd))
    .map((task) => ({ word: task.id, meaning: `${describeStatus(task)}: ${shorten(task.command, TITLE_SHOWN)}` }));
}
