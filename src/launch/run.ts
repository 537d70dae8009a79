import type { SocketListener } from '../protocol/socket-listener.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import type { RunFiles } from '../store/run-dir.ts';
import { explain } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { lookUp } from '../system/process/identity.ts';
import { withTimeout } from '../system/time.ts';
import { forwardSignals } from '../terminal/child.ts';
import type { Prepared } from './prepare.ts';
import type { Restarts } from './restarts.ts';
import type { Stage } from './stage.ts';

/** Loading the supervisor takes a core for 100 ms, which Claude Code can use better until it has something to tell us. */
const LOAD_DELAY_MS = 400;

/** Runs Claude Code under a supervisor, and starts it again whenever `Restarts` says so. The caller prints `lines`. */
export async function runToTheEnd(
  args: string[],
  prepared: Prepared,
  files: RunFiles,
  stage: Stage,
): Promise<{ exit: Exit; lines: string[] }> {
  const { plugin } = prepared;
  const { settings, invocation } = prepared.facts;
  let { facts, notices } = prepared;
  let child = await stage.start(prepared.start);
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
    const identity = pid.then((known) => (known ? lookUp(known) : undefined));
    // If no restart can follow, the user gets the terminal back before the last snapshot is taken.
    const ended = settings.keepGoing ? exited : exited.finally(stage.close);
    let lines: string[];
    try {
      listener ??= await listenOn(files.dir);
      // Under -p there is no prompt to show first, and the first request has to wait for the supervisor.
      if (!invocation.print) await withTimeout(LOAD_DELAY_MS, Promise.race([listener.called, ended]));
      const { supervise } = await import('../supervisor/supervise.ts');
      // This is loaded now, since an upgrade may have removed the package by the time that Claude Code ends.
      restarts ??= new (await import('./restarts.ts')).Restarts(prepared, stopping.signal);
      const claude = {
        keyboard,
        endEarly,
        identity,
        ended,
        presence: stage.views,
        addToResult: stage.addToResult,
        quit: () => send('SIGTERM'),
        sentSignal: () => sentSignal,
      };
      const { recording, viewListener } = stage;
      const outcome = await supervise({
        facts: { ...facts, args },
        claude,
        files,
        listener,
        viewListener,
        plugin,
        recording,
        notices,
      });
      const next = await restarts.after(outcome.ending);
      if ('start' in next) {
        ({ facts, notices } = next);
        const spent = facts.restart?.launch.spent;
        if (spent) stage.addToResult?.({ turns: spent.turns });
        listener.admit();
        files.withdraw('owner');
        child = await stage.start(next.start);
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
