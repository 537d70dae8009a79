import { isatty } from 'node:tty';
import type { RunFacts } from '../feature/run.ts';
import { runIdOf } from '../store/run-dir.ts';
import { explain } from '../system/errors.ts';
import { warn } from '../system/text/stdio.ts';
import type { Child, Program } from '../terminal/child.ts';
import { namedDescriptors, startDirectly } from '../terminal/direct.ts';
import { PtyHost } from '../terminal/host.ts';
import type { Recording } from '../terminal/recording.ts';
import { createRecording } from '../terminal/recording.ts';
import { OwnTerminal } from '../terminal/view.ts';

export type Started = { child: Child; recording: Recording | undefined; host?: PtyHost };

/** Starts Claude Code in a pty if it would have had a terminal all round, and else on our own stdio. */
export async function startChild(
  program: Program,
  { settings, invocation }: RunFacts,
  runDir: string,
): Promise<Started> {
  const record = (format: 'cast' | 'log'): Recording | undefined =>
    settings.tee && invocation.persistsSession
      ? createRecording({ format, runId: runIdOf(runDir), maxBytes: settings.teeMaxMegabytes * 1e6 })
      : undefined;
  const isAllTerminal = [0, 1, 2].every((descriptor) => isatty(descriptor)) && namedDescriptors(program).length === 0;
  if (isAllTerminal && !invocation.print) {
    try {
      const [recording, view] = [record('cast'), new OwnTerminal()];
      const host = new PtyHost(runDir, view.size(), recording);
      const child = host.start(program);
      host.attach(view);
      return { child, recording, host };
    } catch (error) {
      warn(`There is no pty, so the output is not recorded. ${firstLine(explain(error))}`);
    }
  }
  // Claude Code draws its interface whenever its stdout is a terminal, so then it must have the real one.
  const recording = isatty(1) && !invocation.print ? undefined : record('log');
  const mayEndEarly = invocation.print && !invocation.streamsInput && settings.keepTasks && !settings.waitForTasks;
  return { child: await startDirectly(program, { tap: recording, mayEndEarly }), recording };
}

function firstLine(text: string): string {
  return text.split('\n')[0] ?? '';
}
