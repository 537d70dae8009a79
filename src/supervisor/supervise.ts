import { setFlagsFromString } from 'node:v8';
import type { InstalledPlugin } from '../claude/hooks/plugin.ts';
import { CompactionOnRequest } from '../compaction/feature.ts';
import { remindToCheckpoint } from '../compaction/reminders-feature.ts';
import { rescueCompactions } from '../compaction/rescue.ts';
import { finishDisabling } from '../enable/disable.ts';
import { EventBus } from '../feature/events.ts';
import { Messages } from '../feature/messages.ts';
import type { BareRun, ClaudeProcess, Run, RunFacts } from '../feature/run.ts';
import { giveBriefs } from '../handoff/feature.ts';
import type { Ending } from '../keep-going/ending.ts';
import { followRun } from '../keep-going/feature.ts';
import { observeClaudeCode } from '../live/observe.ts';
import { protectTranscripts } from '../mirroring/feature.ts';
import { serve } from '../protocol/server.ts';
import type { SocketListener } from '../protocol/socket-listener.ts';
import { replicate } from '../replica/feature.ts';
import { cleanUpUnasked } from '../retention/automatic.ts';
import { keepSecondHome } from '../retention/second-home-feature.ts';
import { type RunFiles, runIdOf } from '../store/run-dir.ts';
import { SubagentReports } from '../subagents/feature.ts';
import { openLog } from '../system/log.ts';
import { nativeSource } from '../system/process/table.ts';
import { BackgroundCommands } from '../tasks/feature.ts';
import type { Child } from '../terminal/child.ts';
import type { Recording } from '../terminal/recording.ts';
import { protectFiles } from '../worktree/feature.ts';
import { finishBeforeExit } from './before-exit.ts';
import { Sessions } from './sessions.ts';
import { repairDeletedFiles } from './upkeep.ts';

/** Clean-up waits until Claude Code has started up. */
const CLEANUP_DELAY_MS = 3000;
const LAST_NODE_WITH_FLAG = 26;

/** What the launcher, or `supervisor.entry.ts`, gives a supervisor. The caller closes the listeners and removes the files. */
export type Assignment = {
  facts: RunFacts;
  claude: ClaudeProcess & Pick<Child, 'keyboard'>;
  files: RunFiles;
  listener: SocketListener;
  viewListener?: SocketListener;
  plugin?: InstalledPlugin;
  recording?: Recording;
  /** Warnings from before the start. We show them again, because Claude Code's screen may have covered the launcher's output. */
  notices?: string[];
};

/** Protects one Claude Code process until it has ended. Returns the messages that the user has not yet seen, as `lines`. */
export async function supervise(assignment: Assignment): Promise<{ lines: string[]; ending: Ending }> {
  const { claude, listener, plugin, recording } = assignment;
  // Keys and hooks wait for this process, so it must not wait for `ps`.
  nativeSource.stopBlocking();
  const bareRun = startRun(assignment);
  const { messages, log } = bareRun;
  const stopCatching = catchFaults(bareRun);

  const sessions: Sessions = new Sessions(bareRun, recording, () => live.state.openCalls.size > 0);
  const { live, ...observer } = observeClaudeCode(bareRun, sessions, claude.keyboard);
  const run: Run = Object.assign(bareRun, { live });
  const stopRepairing = repairDeletedFiles(run, {
    listeners: [listener, assignment.viewListener ?? []].flat(),
    plugin,
    sessions,
  });
  run.answers['module/set-up'] = () => ({
    prefix: plugin?.prefix,
    retryWaitMs: run.retryWaitMs,
    relaysStart: run.usesSharedPlugin === true,
  });
  if (run.isAlone) finishBeforeExit(run);
  protectTranscripts(run);
  protectFiles(run);
  const secondHome = keepSecondHome(run);
  new SubagentReports(run);
  new BackgroundCommands(run);
  giveBriefs(run);
  new CompactionOnRequest(run);
  rescueCompactions(run);
  remindToCheckpoint(run);
  const ending = followRun(run);
  const finishReplica = replicate(run);
  if (run.sessionId) void sessions.follow({ sessionId: run.sessionId }, true);
  serve(listener, run.answers, log);

  let cleaning: Promise<unknown> | undefined;
  const cleanUp = (): Promise<unknown> => (cleaning ??= cleanUpUnasked(run));
  const cleanUpSoon = setTimeout(cleanUp, CLEANUP_DELAY_MS);

  log.info({ exit: await claude.ended }, 'Claude Code ended');
  clearTimeout(cleanUpSoon);
  listener.admit((connection) => connection.destroy());
  await observer.finish();
  await sessions.finish();
  await stopRepairing();
  await recording?.close();
  await cleanUp();
  await messages.guard('the link that "disable" left', finishDisabling);
  await messages.settle();
  await secondHome.finish();
  await finishReplica();
  stopCatching();
  return { lines: messages.takeForExit(), ending: await ending() };
}

function startRun({ facts, claude, files, notices = [] }: Assignment): BareRun {
  // V8 would grow its young generation to 32 MB in bursts of work, and keep that for the hours of idling between.
  // A later Node may not know this flag, and would then print an error on Claude Code's screen.
  if (Number.parseInt(process.versions.node, 10) <= LAST_NODE_WITH_FLAG)
    setFlagsFromString('--semi-space-growth-factor=1');
  const log = openLog(
    facts.settings.logLevel,
    (error) => messages.fault('our own log', error),
    () => messages.succeeded('our own log'),
  );
  const messages = new Messages(log);
  log.info(
    { program: facts.program, version: facts.version, cwd: facts.cwd, node: process.version },
    'Claude Code started',
  );
  if (claude.keyboard || facts.isAlone) for (const notice of notices) messages.tell(notice);
  return {
    ...facts,
    id: runIdOf(files.dir),
    claude,
    files,
    log,
    messages,
    events: new EventBus(messages),
    answers: {},
  };
}

/** If an exception ended the launcher, Claude Code would lose its terminal. And Node would print warnings over its screen. */
function catchFaults({ messages, log }: BareRun): () => void {
  const onFault = (error: unknown): void => messages.fault('part of this run', error);
  process.removeAllListeners('warning').on('warning', (err) => log.warn({ err }, 'a warning from Node'));
  process.on('uncaughtException', onFault);
  return () => process.off('uncaughtException', onFault);
}
