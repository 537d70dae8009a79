import { isatty } from 'node:tty';
import type { Invocation } from '../claude/cli/arguments.ts';
import type { EarlierUse } from '../claude/cli/print-result.ts';
import type { RunFacts } from '../feature/run.ts';
import type { SocketListener } from '../protocol/socket-listener.ts';
import { runIdOf } from '../store/run-dir.ts';
import { explain } from '../system/errors.ts';
import { flushStdout, warn } from '../system/text/stdio.ts';
import type { Child, Program } from '../terminal/child.ts';
import { namedDescriptors, startDirectly } from '../terminal/direct.ts';
import { PtyHost } from '../terminal/host.ts';
import type { Recording } from '../terminal/recording.ts';
import { createRecording } from '../terminal/recording.ts';
import type { View } from '../terminal/view.ts';
import { OwnTerminal } from '../terminal/view.ts';
import type { JoiningViews } from './joining-views.ts';
import { PrintOutput } from './print-output.ts';

/** Where Claude Code runs, once or several times. */
export type Stage = {
  start(program: Program): Promise<Child>;
  recording: Recording | undefined;
  /** Gives the terminal back. */
  close(): Promise<void>;
  /** Set for a -p run with --keep-going, whose one result covers all its starts. */
  addToResult?(use: Partial<EarlierUse>): void;
  /** Set for a run that outlives its terminal. */
  views?: JoiningViews;
  viewListener?: SocketListener;
};

/** Whether Claude Code would have had a terminal all round. */
export function wantsPty(program: Pick<Program, 'args' | 'env'>, { print }: Invocation): boolean {
  return !print && [0, 1, 2].every((descriptor) => isatty(descriptor)) && namedDescriptors(program).length === 0;
}

/** A pty on this terminal if it is wanted and can be had, and else our own stdio. */
export function stageFor(program: Program, facts: RunFacts, runDir: string): Stage {
  if (!wantsPty(program, facts.invocation)) return directStage(facts, runDir);
  const inPty = ptyStage(new OwnTerminal(), facts, runDir);
  const stage: Stage = {
    ...inPty,
    start: (next) =>
      inPty.start(next).catch((error: unknown) => {
        warn(`No pseudo-terminal could be opened, so the output is not recorded. ${explain(error).split('\n')[0]}`);
        return Object.assign(stage, directStage(facts, runDir)).start(next);
      }),
  };
  return stage;
}

export function ptyStage(view: View, facts: RunFacts, runDir: string): Stage {
  const recording = record('cast', facts, runDir);
  const host = new PtyHost(runDir, view.size(), recording);
  let isAttached = false;
  return {
    recording,
    async start(program) {
      const child = host.start(program);
      // Only now, since Claude Code is waiting to be spawned.
      if (!isAttached) host.attach(view);
      isAttached = true;
      return child;
    },
    close: () => host.detach(),
  };
}

export function directStage(facts: RunFacts, runDir: string): Stage {
  const { invocation, settings } = facts;
  const isOneAnswer = invocation.print && !invocation.streamsInput;
  // Claude Code draws its interface whenever its stdout is a terminal, so then it must have the real one.
  const recording = isatty(1) && !invocation.print ? undefined : record('log', facts, runDir);
  const mayEndEarly = isOneAnswer && settings.keepTasks && !settings.waitForTasks;
  const output = isOneAnswer && settings.keepGoing ? new PrintOutput(invocation.outputFormat) : undefined;
  const hasHost = invocation.outputFormat === 'stream-json' && settings.keepTasks;
  return {
    recording,
    start: async (program) =>
      startDirectly(program, {
        tap: recording,
        mayEndEarly,
        keepIn: output?.begin(),
        filter: hasHost ? new (await import('./host-stream.ts')).HostStream() : undefined,
      }),
    addToResult: output && ((use) => output.noteEarlierUse(use)),
    async close() {
      output?.finish();
      await flushStdout();
    },
  };
}

function record(format: 'cast' | 'log', { settings, keepsHistory }: RunFacts, runDir: string): Recording | undefined {
  const maxBytes = settings.teeMaxMegabytes * 1e6;
  return settings.tee && keepsHistory ? createRecording({ format, runId: runIdOf(runDir), maxBytes }) : undefined;
}
