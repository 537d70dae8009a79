import { existsSync } from 'node:fs';
import { readHeadline } from '../store/headline.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { SavedSession } from '../store/sessions.ts';
import { sessionsAround } from '../store/sessions.ts';
import { digestOfSession } from '../store/transcript-reader.ts';
import { previousPartOf } from '../store/work.ts';
import { branchIn } from '../system/fs/repository.ts';
import { formatAge } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { withTimeout } from '../system/time.ts';
import { readCheckpoint } from './checkpoint.ts';
import { isFinished } from './checkpoint-input.ts';
import { isStale } from './staleness.ts';

/** Of the sessions with a checkpoint or a to-do, only the latest few are read. */
const MOST_READ = 10;
/** The notice is optional, so a new session waits no longer than this for it. */
const NOTICE_MS = 1000;

export type OpenWork = {
  folder: SessionFolder;
  task: string;
  nextAction: string | undefined;
  branch: string | undefined;
  activeAt: string;
};

/** The project's work with an unfinished checkpoint or an open to-do: this branch's first, and then the latest. */
export async function unfinishedWork(sessions: SavedSession[], cwd: string): Promise<OpenWork[]> {
  const continued = new Set(sessions.map(({ manifest }) => previousPartOf(manifest)));
  const open: OpenWork[] = [];
  // When several sessions have the same task, the latest one decides whether it is finished.
  const tasks = new Set<string>();
  let read = 0;
  for (const { folder, manifest } of sessions) {
    if (!manifest || continued.has(folder.sessionId)) continue;
    if (!existsSync(folder.checkpoints) && !(await readHeadline(folder)).hasTodos) continue;
    if (++read > MOST_READ) break;
    const digest = await digestOfSession(folder);
    const checkpoint = await readCheckpoint(folder, digest);
    const task = checkpoint?.task.trim() ?? digest.title ?? digest.requests[0]?.text ?? '';
    const isOpen = checkpoint ? !isFinished(checkpoint) : digest.todos.length > 0;
    if (isOpen && !tasks.has(task))
      open.push({
        folder,
        task,
        nextAction: checkpoint && !isStale(checkpoint, digest) ? checkpoint.nextAction : digest.todos[0]?.text,
        branch: digest.branch,
        activeAt: manifest.activeAt,
      });
    tasks.add(task);
  }
  const branch = branchIn(cwd);
  return open.sort((a, b) => Number(b.branch === branch) - Number(a.branch === branch));
}

export function describeOpenWork({ folder, task, nextAction, branch, activeAt }: OpenWork): string {
  const where = [
    `session ${folder.sessionId.slice(0, 8)}`,
    ...(branch && branch !== 'HEAD' ? [`branch ${oneLine(branch)}`] : []),
    formatAge(activeAt),
  ];
  return `"${shorten(oneLine(task), 100)}" (${where.join(', ')})${nextAction ? `, next: ${shorten(oneLine(nextAction), 120)}` : ''}`;
}

/** One line that tells a new session of unfinished work. It skips work that is open in another terminal. */
export function noticeOfUnfinishedWork(own: SessionFolder, cwd: string): Promise<string | undefined> {
  async function find(): Promise<string | undefined> {
    const live = new Set((await liveRuns()).map(({ sessionId }) => sessionId));
    const sessions = await sessionsAround(own.backupDir, cwd);
    const [first, ...others] = (await unfinishedWork(sessions, cwd)).filter(
      ({ folder }) => !live.has(folder.sessionId),
    );
    const more = others.length > 0 ? `, and ${others.length} more` : '';
    // The next action is left out, because the agent might carry it out without being asked.
    return (
      first &&
      `This project has unfinished work: ${describeOpenWork({ ...first, nextAction: undefined })}${more}. If the user asks for it, recall with no query gives its brief.`
    );
  }
  return withTimeout(NOTICE_MS, find());
}
