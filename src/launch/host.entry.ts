// A run that outlives its terminal. The request comes on stdin, and descriptor 3 leads to the terminal that made it.

import { Socket } from 'node:net';
import { json } from 'node:stream/consumers';
import { listenOn } from '../protocol/socket-listener.ts';
import { createRunDir, endRun, RunFiles } from '../store/run-dir.ts';
import { explain } from '../system/errors.ts';
import { logFault } from '../system/log-fault.ts';
import type { Size } from '../terminal/child.ts';
import { JoiningViews } from './joining-views.ts';
import type { LaunchRequest } from './prepare.ts';
import { prepare } from './prepare.ts';
import { runToTheEnd } from './run.ts';
import { ptyStage } from './stage.ts';

process.title = 'claude-safe run';
void json(process.stdin).then((given) => host(given as { request: LaunchRequest; size: Size }));

async function host({ request, size }: { request: LaunchRequest; size: Size }): Promise<void> {
  const views = new JoiningViews(size);
  views.accept(new Socket({ fd: 3 }), { isFirst: true });
  const files = new RunFiles(createRunDir());
  try {
    const viewListener = await listenOn(files.dir, 'view');
    viewListener.admit((connection) => views.accept(connection));
    const prepared = await prepare(request, files);
    const stage = ptyStage(views, prepared.facts, files.dir);
    const { exit, lines } = await runToTheEnd(request.args, prepared, files, { ...stage, views, viewListener });
    await endRun(files.dir);
    await views.finish(exit, lines);
  } catch (error) {
    await logFault('a lasting run failed', error);
    await endRun(files.dir);
    await views.finish({ code: 1 }, [`${explain(error)} Try it without --keep-going.`]);
  }
  process.exit();
}
