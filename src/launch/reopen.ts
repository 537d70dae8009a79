// Starts a --keep-going run again, with no terminal, after its launcher has died as well.

import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import type { Duplex } from 'node:stream';
import { describeInvocation } from '../claude/cli/arguments.ts';
import { versionOf } from '../claude/cli/capabilities.ts';
import { withoutOurPrefix } from '../claude/cli/environment.ts';
import { withoutOwnResumePrompt } from '../claude/cli/resume-arguments.ts';
import type { Account } from '../export/account.ts';
import { accountOf } from '../export/account.ts';
import { notesForRestart } from '../keep-going/restart-notes.ts';
import { resumeCommandOf } from '../keep-going/resume-command.ts';
import { statusOf } from '../protocol/client.ts';
import type { FromView, ToView } from '../protocol/view-link.ts';
import { openLink, toView } from '../protocol/view-link.ts';
import { splitArguments } from '../settings/flags.ts';
import { loadSettings } from '../settings/load.ts';
import type { Launch } from '../store/launches.ts';
import { readLaunch, writeLaunch } from '../store/launches.ts';
import { liveRuns } from '../store/runs.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { lockDir } from '../store/session-folder.ts';
import { readStanding, writeStanding } from '../store/standing.ts';
import { workUpTo } from '../store/work.ts';
import { explain, SafeError } from '../system/errors.ts';
import { withLock } from '../system/fs/lock.ts';
import { abbreviateHome } from '../system/fs/paths.ts';
import { exitCodeOf } from '../system/process/exit.ts';
import { endOfText } from '../system/text/plain.ts';
import { waitUntil } from '../system/time.ts';
import { spawnHost } from './attach.ts';
import { argumentsToGoOn, markReplaced, whyLimitsForbid } from './going-on.ts';
import type { LaunchRequest } from './prepare.ts';
import { nextProgram, notingProgram } from './recursion-guard.ts';

const CAUSE = 'was cut off by a reboot or a kill';
/** Until a terminal joins and gives its own size. */
const SIZE = { columns: 120, rows: 40 };
/** A run that has not got going by then may be at a dialog, and calls the user by itself. */
const START_MS = 20_000;
const SCREEN_KEPT = 4000;

export type Reopening = {
  sessionId: string;
  title: string;
  /** `left` is for a session that the user has to resume, with `command`. */
  result: 'reopened' | 'left' | 'failed';
  why: string | null;
  command: string | null;
};

export function reopen(folder: SessionFolder): Promise<Reopening> {
  // A second `reopen` waits here, and then finds the run live.
  return withLock(lockDir(folder, 'reopen'), async () => {
    const { account } = await accountOf((await workUpTo(folder)).parts);
    const { sessionId, title, cwd, state, outcome } = account;
    const command = await resumeCommandOf(sessionId, { cwd });
    const launch = await readLaunch(sessionId);
    const left = (why: string): Reopening => ({ sessionId, title, result: 'left', why, command });
    if (state !== 'ended') return { ...left('It is running.'), command: account.unseen ? command : null };
    if (outcome !== 'cut-off') return left(`It was not cut off: it is ${outcome}.`);
    if (!launch?.keepGoing) return left('It did not run with --keep-going on this machine.');
    if (describeInvocation(launch.args).streamsInput) return left('Another program was driving it.');
    const obstacle = whyLimitsForbid(launch);
    if (obstacle) return left(`It is not started again, because ${obstacle}.`);
    try {
      return {
        sessionId: await startUnseen(folder, launch, account),
        title,
        result: 'reopened',
        why: null,
        command: null,
      };
    } catch (error) {
      return { sessionId, title, result: 'failed', why: explain(error), command };
    }
  });
}

/** Resolves to the id of the session in which the work goes on. */
async function startUnseen(folder: SessionFolder, launch: Launch, account: Account): Promise<string> {
  if (!existsSync(launch.cwd))
    throw new SafeError('NO_FOLDER', `Its folder, ${abbreviateHome(launch.cwd)}, is gone or is not mounted.`);
  const standing = await readStanding(folder);
  const args = await argumentsToGoOn(launch, { folder, cause: CAUSE, startsTurn: !standing?.isAsleep });
  const newId = launch.unwrittenRequest ? randomUUID() : undefined;
  const stopped = account.subagents.filter(({ status }) => status === 'killed').map(({ id }) => id);
  const notes = notesForRestart({ all: account.doing, unapproved: account.neverRan[0] }, stopped);
  const here = process.cwd();
  // Relative paths, the project's settings and the new process all go by the present folder.
  process.chdir(launch.cwd);
  try {
    const request = await requestFor(newId ? [`--session-id=${newId}`, ...args] : args, launch);
    const env = withoutOwnResumePrompt({ ...process.env, PWD: launch.cwd });
    const host = spawnHost({ request, size: SIZE, restart: { cause: CAUSE, notes, launch } }, env);
    await waitForStart(host, newId ?? folder.sessionId, request.invocation.startsTurn);
  } catch (error) {
    // The failed start has replaced the record, and the run should still be there to reopen once the cause is mended.
    if (standing) await writeStanding(folder, standing);
    await writeLaunch(folder.sessionId, launch);
    throw error;
  } finally {
    process.chdir(here);
  }
  if (newId) await markReplaced(folder);
  return newId ?? folder.sessionId;
}

async function requestFor(args: string[], { ownArguments }: Launch): Promise<LaunchRequest> {
  const { flags } = splitArguments(ownArguments);
  const settings = await loadSettings({ ...flags, keepGoing: true });
  const program = nextProgram(settings.claudePath);
  const version = await versionOf({ file: program, env: notingProgram(program, withoutOurPrefix(process.env)) });
  const hasChosenBackupDir = flags.backupDir !== undefined;
  const invocation = describeInvocation(args);
  return { args, invocation, keepsHistory: true, settings, program, version, hasChosenBackupDir, ownArguments };
}

/** Watches the new run as a terminal would until it has got going, and then leaves it. Throws if it ends on an error. */
async function waitForStart(host: Duplex, sessionId: string, startsTurn: boolean): Promise<void> {
  let screen = '';
  let end: { code: number; lines: string[] } | undefined;
  openLink<ToView, FromView>(host, toView, (message) => {
    if (message.kind === 'output') screen = (screen + message.bytes).slice(-SCREEN_KEPT);
    if (message.kind === 'end') end = { code: exitCodeOf(message.exit), lines: message.lines };
  });
  host.on('close', () => (end ??= { code: 1, lines: [] }));
  async function hasGotGoing(): Promise<boolean> {
    const [run] = await liveRuns(sessionId);
    const heard = (run && (await statusOf(run))?.heard) ?? {};
    return (startsTurn ? 'UserPromptSubmit' : 'SessionStart') in heard;
  }
  await waitUntil(async () => end !== undefined || (await hasGotGoing()), START_MS, 100);
  const failure = end?.code ? end : undefined;
  host.destroy();
  if (!failure) return;
  const lastWords = endOfText(Buffer.from(screen, 'latin1').toString(), 300);
  throw new SafeError(
    'START_FAILED',
    [`Claude Code exited with code ${failure.code}.`, lastWords, ...failure.lines].join(' ').trim(),
  );
}
