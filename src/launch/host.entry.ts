// The process of a run that outlives its terminal. Its request comes on stdin, and descriptor 3 leads to whoever
// started it.

import { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { listenOn } from '../protocol/socket-listener.ts';
import { createRunDir, endRun, RunFiles } from '../store/run-dir.ts';
import { explain } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import type { HostRequest } from './attach.ts';
import { JoiningViews } from './joining-views.ts';
import type { Prepared } from './prepare.ts';
import { prepare } from './prepare.ts';
import { runToTheEnd } from './run.ts';
import type { Stage } from './stage.ts';
import { directStage, ptyStage } from './stage.ts';

process.title = 'claude-safe run';
void json(process.stdin).then((given) => host(given as HostRequest));

async function host({ request, size, restart }: HostRequest): Promise<void> {
  const files = new RunFiles(createRunDir());
  const views = new JoiningViews(size, (path) => renewSshAgent(files, path));
  views.accept(new Socket({ fd: 3 }), { isFirst: true });
  try {
    const prepared = await prepare(request, files);
    prepared.facts.restart = restart;
    const stage = await stageOf(prepared, views, files.dir);
    const { exit, lines } = await runToTheEnd(request.args, prepared, files, stage);
    await endRun(files.dir);
    await views.finish(exit, lines);
  } catch (error) {
    await logFault('a lasting run failed', error);
    await endRun(files.dir);
    await views.finish({ code: 1 }, [`${explain(error)} Try it without --keep-going.`]);
  }
  process.exit();
}

/** A -p run comes here only through `reopen`. It has no screen that a terminal could join. */
async function stageOf({ facts }: Prepared, views: JoiningViews, runDir: string): Promise<Stage> {
  if (facts.invocation.print) return directStage(facts, runDir);
  const viewListener = await listenOn(runDir, 'view');
  viewListener.admit((connection) => views.accept(connection));
  return { ...ptyStage(views, facts, runDir), views, viewListener };
}

/**
 * The shell prefix gives each later command the SSH agent of the terminal that joined last. It replaces only the
 * first terminal's agent, since any other comes from the user's settings. A failure must not end the run.
 */
function renewSshAgent(files: RunFiles, socketPath: string): void {
  try {
    files.publish('ssh-agent', `${process.env.SSH_AUTH_SOCK ?? ''}\n${socketPath}\n`);
  } catch (error) {
    void logFault('the SSH agent was not renewed', error);
  }
}
