import { existsSync } from 'node:fs';
import { homedir } from 'node:os';
import type { NeedOfUser } from '../feature/events.ts';
import type { Settings } from '../settings/schema.ts';
import type { Outcome } from '../store/standing.ts';
import { head, oneLine, shorten } from '../system/text/plain.ts';
import { noteworthyTasks } from './observe.ts';
import { findUserHook, runUserHook } from './user-hooks.ts';
import { workLeftIn } from './work-left.ts';

/** What the user's `run-needs-you` hook is given. */
export type CallPayload = {
  reason: NeedOfUser['reason'];
  outcome: Outcome;
  message: string;
  openTodos: number;
  runningCommands: string[];
  title: string;
  sessionId: string;
  backupDir: string;
  cwd: string;
};

export const OUTCOME_OF: Record<NeedOfUser['reason'], Outcome> = {
  dialog: 'waiting',
  stuck: 'stuck',
  finished: 'finished',
  error: 'failed',
  'gave-up': 'failed',
};

const TEXT_LIMIT = 200;

/** Runs the user's `run-needs-you` hook, if they have it. Throws if it fails. */
export async function callUser({ reason, message, session }: NeedOfUser, settings: Settings): Promise<void> {
  const path = findUserHook('run-needs-you');
  if (!path) return;
  const { id: sessionId, folder, cwd, transcript } = session;
  const digest = await transcript.digest();
  const { openTodos, summary } = await workLeftIn(folder, digest);
  const whatIsLeft = reason === 'finished' ? summary : undefined;
  const runningCommands = noteworthyTasks(cwd, sessionId)
    .filter((task) => task.sessionId === sessionId && task.status === 'running')
    .map(({ command }) => shorten(oneLine(command), TEXT_LIMIT));
  const sentences = [
    whatIsLeft ? `It has stopped with work left. ${whatIsLeft}` : shorten(oneLine(message), 2 * TEXT_LIMIT),
    ...(runningCommands.length > 0 ? [`Still running: ${runningCommands.join(', ')}`] : []),
  ];
  const payload: CallPayload = {
    reason,
    outcome: whatIsLeft ? 'unfinished' : OUTCOME_OF[reason],
    message: sentences.join(' '),
    openTodos,
    runningCommands,
    title: oneLine(head(digest.title ?? digest.requests[0]?.text ?? '', TEXT_LIMIT)),
    sessionId,
    backupDir: folder.path,
    cwd,
  };
  // The agent may have removed the worktree that it began in.
  await runUserHook(path, payload, { cwd: existsSync(cwd) ? cwd : homedir(), seconds: settings.hookTimeoutSeconds });
}
