import { existsSync } from 'node:fs';
import { NARROWEST_MODE, resumeArguments, withAbsolutePaths } from '../claude/cli/resume-arguments.ts';
import type { Run } from '../feature/run.ts';
import type { Launch } from '../store/launches.ts';
import { watchSpending } from './spending.ts';
import type { WakeUp } from './wake-up.ts';

export type LaunchRecord = {
  /** How to open the session again, if Claude Code died now. */
  current(): Launch;
  /** Whether the prompt that this process was started with, or any other, is in the transcript. */
  readonly hasTakenPrompt: boolean;
};

/** Follows what the user has changed since the launch, so that a later start is the same run. */
export function watchLaunch(run: Run, wakeUp: WakeUp): LaunchRecord {
  const { events, live, settings, invocation } = run;
  // What this process has not shown yet holds as the one before left it.
  const earlier = run.restart?.launch;
  const spent = watchSpending(run);
  let firstPrompt: string | undefined;
  let worktree: string | undefined;
  let hasTakenPrompt = false;
  let isWritten = false;
  let unwrittenRequest = earlier?.unwrittenRequest;

  events.on('restarting', {
    entered({ session, previous }) {
      isWritten = session.transcript.exists && (previous !== undefined || invocation.opens.kind !== 'new');
      if (previous) unwrittenRequest = undefined;
    },
    prompted({ request, cwd }) {
      firstPrompt ??= request;
      if (invocation.makesWorktree) worktree ??= cwd;
      if (!isWritten) unwrittenRequest = request;
    },
    step({ step, isNew }) {
      if (invocation.makesWorktree) worktree ??= step.cwd;
      if (!step.entries.some(({ kind }) => kind === 'request' || kind === 'own-prompt')) return;
      [isWritten, unwrittenRequest] = [true, undefined];
      hasTakenPrompt ||= isNew;
    },
  });

  function current(): Launch {
    const { folder, model, isModelChosen, permissionMode, mayHaveChangedMode, queued } = live.state;
    const startedIn = earlier?.cwd ?? run.cwd;
    const cwd = [folder, worktree].find((dir) => dir && existsSync(dir)) ?? startedIn;
    const args = earlier?.args ?? resumeArguments(run.args ?? [], { sessionId: undefined, firstPrompt });
    const ownArguments = earlier?.ownArguments ?? run.ownArguments;
    const launch: Launch = {
      cwd,
      ownArguments: cwd === startedIn ? ownArguments : ownArguments.map(withAbsolutePath),
      args: cwd === startedIn ? args : withAbsolutePaths(args, startedIn),
      keepGoing: settings.keepGoing && run.args !== undefined,
      model: isModelChosen ? model : earlier?.model,
      permissionMode: mayHaveChangedMode ? NARROWEST_MODE : (permissionMode ?? earlier?.permissionMode),
      queued: [],
      unwrittenRequest,
    };
    if (!launch.keepGoing) return launch;
    // Under -p, only the run's own prompt passes through the queue.
    const stillQueued = [...(hasTakenPrompt ? [] : (earlier?.queued ?? [])), ...(invocation.print ? [] : queued)];
    return { ...launch, queued: stillQueued, wakeUp: invocation.print ? undefined : wakeUp.pending, spent: spent() };
  }

  function withAbsolutePath(flag: string): string {
    if (flag.startsWith('--backup-dir=')) return `--backup-dir=${settings.backupDir}`;
    return flag.startsWith('--claude-path=') ? `--claude-path=${run.program}` : flag;
  }

  return {
    current,
    get hasTakenPrompt() {
      return hasTakenPrompt;
    },
  };
}
