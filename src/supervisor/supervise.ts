import { setFlagsFromString } from 'node:v8';
import { formatHookReply } from '../claude/hooks/config.ts';
import { helloSchema, ModuleDriver, outcomeSchema } from '../compaction/module-driver.ts';
import { compactInput } from '../compaction/request.ts';
import { parseMessage, type Routes, serve } from '../protocol/server.ts';
import { cleanUpUnasked } from '../retention/automatic.ts';
import { runIdOf } from '../store/run-dir.ts';
import { forgetRun } from '../store/runs.ts';
import { openLog } from '../system/log.ts';
import { discoverSessions } from './discovery.ts';
import { Hooks } from './hooks.ts';
import type { LiveStatus } from './live-status.ts';
import { Messages } from './messages.ts';
import { BriefsPart } from './parts/briefs.ts';
import { CommandsPart } from './parts/commands.ts';
import { PrintExitPart } from './parts/print-exit.ts';
import { RemindersPart } from './parts/reminders.ts';
import { ReportsPart } from './parts/reports.ts';
import { ResetsPart } from './parts/resets.ts';
import { SnapshotsPart } from './parts/snapshots.ts';
import { WITHOUT_HOOKS, WitnessPart } from './parts/witness.ts';
import type { Launch, Part, Run } from './run.ts';
import { Sessions } from './sessions.ts';

/** Clean-up waits until Claude Code has started up. */
const CLEANUP_DELAY_MS = 3000;

/** Looks after a run until Claude Code has ended. Resolves to the lines that are still to be shown. */
export async function supervise(launch: Launch): Promise<string[]> {
  const run = startRun(launch);
  const { messages, log, child } = run;
  const { sessions, routes, discovery } = assemble(run);
  if (run.sessionId) void sessions.follow({ sessionId: run.sessionId }, true);
  serve(run.listener, routes, log);

  let cleaning: Promise<unknown> | undefined;
  const cleanUp = (): Promise<unknown> => (cleaning ??= cleanUpUnasked(run));
  setTimeout(cleanUp, CLEANUP_DELAY_MS);

  log.info({ exit: await child.exited }, 'Claude Code ended');
  run.listener.close();
  messages.show = () => false;
  await discovery.look();
  discovery.stop();
  await sessions.finish();
  await run.recording?.close();
  await cleanUp();
  await messages.guard('the list of live sessions', () => forgetRun({ runId: run.id, dir: run.dir }));
  return messages.takeForExit();
}

function startRun(launch: Launch): Run {
  // V8 would grow its young generation to 32 MB in bursts of work, and keep that for the hours of idling between.
  setFlagsFromString('--semi-space-growth-factor=1');
  const log = openLog(launch.settings.logLevel, (error) => messages.fault('our own log', error));
  const messages = new Messages(log);
  // Our death would hang up on Claude Code, so no bug of ours may cause it.
  process.on('uncaughtException', (error) => messages.fault('part of this run', error));
  log.info({ program: launch.program, version: launch.version, cwd: launch.cwd }, 'Claude Code started');
  if (launch.child.keyboard) for (const notice of launch.notices) messages.tell(notice);
  if (launch.hooksOffBy) messages.tell(`Our hooks were off (${launch.hooksOffBy}). ${WITHOUT_HOOKS}`);
  return { ...launch, id: runIdOf(launch.dir), log, messages };
}

function assemble(run: Run): { sessions: Sessions; routes: Routes; discovery: ReturnType<typeof discoverSessions> } {
  const module = new ModuleDriver();
  const sessions: Sessions = new Sessions(run, () => parts);
  const witness = new WitnessPart(run);
  const snapshots = new SnapshotsPart(run);
  const reports = new ReportsPart(run);
  const commands = new CommandsPart(run);
  const resets = new ResetsPart(run, module);
  const briefs = new BriefsPart(run, { sessions, snapshots, reports, resets });
  const printExit = new PrintExitPart(run, commands, reports);
  // The order matters: the user's hook comes after the backups, and the brief is built before the cycle moves on.
  const parts: Part[] = [
    witness,
    snapshots,
    reports,
    commands,
    briefs,
    resets,
    printExit,
    new RemindersPart(run, reports),
  ];
  const discovery = discoverSessions(run, sessions);
  const hooks = new Hooks(run, sessions, parts, discovery.stop);
  run.messages.show = (line) => module.show(line);

  const routes: Routes = {
    '/hook': async (message) => {
      const reply = await hooks.dispatch(message, true);
      return formatHookReply(reply.name, reply);
    },
    '/claim': ({ query, body }) => commands.claim(Number(query.get('pid')), body),
    '/compact': (message) => resets.ask(parseMessage(compactInput, message)),
    '/status': (): LiveStatus => ({
      hooksOffBy: run.hooksOffBy,
      heard: hooks.heard,
      lastHeardAt: hooks.lastHeardAt,
      hasModule: witness.hasModule,
    }),
    '/module/hello': (message) => {
      // A later greeting is either a reload of the module, or another process that inherited our socket.
      const isOurRun = !witness.hasModule || parseMessage(helloSchema, message).sessionId === sessions.current?.id;
      witness.noteModule();
      return JSON.stringify(isOurRun);
    },
    '/module/event': (message) => hooks.dispatch(message, false),
    '/module/order': async ({ gone }) => ({ order: await module.nextOrder(gone) }),
    '/module/outcome': (message) => {
      module.takeOutcome(parseMessage(outcomeSchema, message));
      return {};
    },
  };
  return { sessions, routes, discovery };
}
