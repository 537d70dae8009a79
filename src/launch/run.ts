import type { SocketListener } from '../protocol/socket-listener.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import type { RunFiles } from '../store/run-dir.ts';
import { explain } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { identify } from '../system/process/identity.ts';
import { withTimeout } from '../system/time.ts';
import { forwardSignals } from '../terminal/child.ts';
import type { Prepared } from './prepare.ts';
import type { Restarts } from './restarts.ts';
import type { Stage } from './stage.ts';

const LOAD_DELAY_MS = 400;

/** Runs Claude Code under a supervisor, and again for as long as `Restarts` says. `lines` are still to be shown. */
export async function runToTheEnd(
  args: string[],
  prepared: Prepared,
  files: RunFiles,
  stage: Stage,
): Promise<{ exit: Exit; lines: string[] }> {
  const { plugin } = prepared;
  const { settings, invocation } = prepared.facts;
  let { start, facts, notices } = prepared;
  let child = await stage.start(start);
  let listener: SocketListener | undefined;
  let restarts: Restarts | undefined;
  let sentSignal: NodeJS.Signals | undefined;
  const stopping = new AbortController();

  function send(signal: NodeJS.Signals): void {
    // Under -p Claude Code shares the terminal, and if the hang-up ends it, it is started again.
    if (signal === 'SIGHUP' && settings.keepGoing && invocation.print) return;
    sentSignal = signal;
    stopping.abort();
    child.signal(signal);
  }
  forwardSignals(send);
  if (stage.views) stage.views.onSignal = send;

  for (;;) {
    const { pid, keyboard, endEarly, exited } = child;
    const identity = pid.then((known) => (known ? identify(known) : undefined));
    // With nothing to follow, the terminal need not wait for the last snapshot.
    const ended = settings.keepGoing ? exited : exited.finally(stage.close);
    let lines: string[];
    try {
      listener ??= await listenOn(files.dir);
      // Loading takes a core for 100 ms, which Claude Code can use better until it has something to tell us.
      await withTimeout(LOAD_DELAY_MS, Promise.race([listener.called, ended]));
      const { supervise } = await import('../supervisor/supervise.ts');
      // Now, since an upgrade may have removed the package by the time that Claude Code ends.
      restarts ??= new (await import('./restarts.ts')).Restarts(args, prepared);
      const claude = {
        keyboard,
        endEarly,
        identity,
        ended,
        presence: stage.views,
        quit: () => send('SIGTERM'),
        sentSignal: () => sentSignal,
      };
      const { recording, viewListener } = stage;
      const outcome = await supervise({ facts, claude, files, listener, viewListener, plugin, recording, notices });
      const next = await restarts.after(outcome.ending, stopping.signal);
      if ('start' in next) {
        ({ start, facts, notices } = next);
        listener.admit();
        files.withdraw('owner');
        child = await stage.start(start);
        continue;
      }
      lines = [...outcome.lines, ...next.lines];
    } catch (error) {
      listener?.close();
      lines = [`This run was not fully protected. ${explain(error)}`];
    }
    const exit = await ended;
    await stage.close();
    return { exit, lines };
  }
}
