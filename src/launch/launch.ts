import { randomUUID } from 'node:crypto';
import { isatty } from 'node:tty';
import { addOwnArguments, type Invocation } from '../claude/cli/arguments.ts';
import { canHoldPrefix, environmentFor } from '../claude/cli/environment.ts';
import { readPolicy } from '../claude/cli/policy.ts';
import { installedVersion } from '../claude/cli/program.ts';
import { expectsModule } from '../claude/hooks/module-memory.ts';
import { installPlugin, type PluginOptions, prefixPath } from '../claude/hooks/plugin.ts';
import { listenOn, type SocketListener } from '../protocol/socket-listener.ts';
import { defaultBackupDir, loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { ensureBackupDir } from '../store/backup-dir.ts';
import { createRunDir, publishSessionId, RUN_DIR_VARIABLE, removeRunDir, runIdOf } from '../store/run-dir.ts';
import type { Launch } from '../supervisor/run.ts';
import { explain, hasCode } from '../system/errors.ts';
import { stateDir } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';
import { warn } from '../system/text/stderr.ts';
import { withTimeout } from '../system/time.ts';
import type { Child, Program } from '../terminal/child.ts';
import { namedDescriptors, startDirectly } from '../terminal/direct.ts';
import { createRecording, type Recording } from '../terminal/recording.ts';
import { startInPty } from '../terminal/relay.ts';
import { passThrough } from './pass-through.ts';
import { nextProgram, notingProgram, triedPrograms } from './recursion-guard.ts';

const LOAD_DELAY_MS = 400;

type Prepared = { start: Program; facts: Omit<Launch, 'child' | 'recording' | 'listener'> };

/**
 * Runs one protected session. Whatever this file imports at the top delays Claude Code's start, so the supervisor,
 * and zod with it, is loaded only once Claude Code is starting.
 */
export async function launch(args: string[], flags: Partial<Settings>, invocation: Invocation): Promise<Exit> {
  const runPlainly = (): Promise<Exit> => passThrough(args, flags);
  if (triedPrograms().length > 0) return runPlainly();
  const settings = await loadSettings(flags);
  const program = nextProgram(settings.claudePath);

  let prepared: Prepared;
  let dir: string | undefined;
  try {
    // Only a folder that the user chose can stop the launch. Of a fault in the default one, the supervisor tells.
    if (invocation.persistsSession && settings.backupDir !== defaultBackupDir()) ensureBackupDir(settings.backupDir);
    dir = createRunDir();
    prepared = await prepare({
      args,
      invocation,
      settings,
      program,
      dir,
      hasChosenBackupDir: flags.backupDir !== undefined,
    });
  } catch (error) {
    if (dir) removeRunDir(dir);
    // A folder that cannot be used is for the user to put right. Any other fault of ours must not keep them from work.
    if (hasCode(error, 'UNUSABLE_BACKUP_DIR')) throw error;
    warn(`Nothing is protected in this run. ${explain(error)}`);
    return runPlainly();
  }

  return run(prepared);
}

async function run({ start, facts }: Prepared): Promise<Exit> {
  let listener: SocketListener | undefined;
  try {
    const { child, recording } = await startChild(start, facts);
    try {
      listener = await listenOn(facts.dir);
      // Loading takes a core for 100 ms, which Claude Code can use better until it has something to tell us.
      await withTimeout(LOAD_DELAY_MS, Promise.race([listener.called, child.exited]));
      const { supervise } = await import('../supervisor/supervise.ts');
      for (const line of await supervise({ ...facts, child, recording, listener })) warn(line);
    } catch (error) {
      listener?.close();
      await child.exited;
      warn(`This run was not fully protected. ${explain(error)}`);
    }
    return await child.exited;
  } finally {
    removeRunDir(facts.dir);
  }
}

type Request = { args: string[] } & Pick<Launch, 'invocation' | 'settings' | 'program' | 'dir' | 'hasChosenBackupDir'>;

async function prepare({ args, ...request }: Request): Promise<Prepared> {
  const { invocation, settings, program, dir } = request;
  const { opens, forks, chosenId } = invocation;
  const cwd = process.cwd();
  const resumed =
    opens.kind === 'resume' || opens.kind === 'continue'
      ? await (await import('./before-resume.ts')).beforeResume(opens, settings, cwd)
      : undefined;
  for (const notice of resumed?.notices ?? []) warn(notice);
  // Naming a new session lets us know it even where no hook runs. Claude Code refuses a name for any other.
  const isNew = opens.kind === 'new' || (forks && opens.kind !== 'chosen');
  const newSessionId = isNew && !chosenId ? randomUUID() : undefined;
  const resumedId = opens.kind === 'resume' ? resumed?.sessionId : undefined;
  const sessionId = isNew ? (chosenId ?? newSessionId) : resumedId;
  if (sessionId) publishSessionId(dir, sessionId);

  const policy = await readPolicy();
  const withoutPlugin =
    invocation.hooksOffBy ?? policy.pluginsForbiddenBy ?? (settings.plugin ? undefined : 'the "plugin" setting');
  const version = installedVersion(program);
  const moduleReportsTools = !policy.moduleOffBy && expectsModule(program, version);
  const pluginDir = placePlugin(dir, { version, moduleReportsTools });
  const env = environmentFor(process.env, {
    prefix: prefixPath(pluginDir),
    sessionId,
    mcpConfigs: invocation.mcpConfigs,
  });
  return {
    start: {
      file: program,
      args: addOwnArguments(args, { pluginDir: withoutPlugin ? undefined : pluginDir, newSessionId }),
      env: notingProgram(program, { ...env, [RUN_DIR_VARIABLE]: dir }),
    },
    facts: {
      ...request,
      cwd,
      version,
      sessionId,
      moduleReportsTools,
      forkOf: forks ? resumed?.sessionId : undefined,
      hooksOffBy: withoutPlugin ?? policy.hooksOffBy,
      notices: resumed?.notices ?? [],
      startedAt: new Date().toISOString(),
    },
  };
}

function placePlugin(runDir: string, options: PluginOptions): string {
  try {
    if (canHoldPrefix(stateDir())) return installPlugin(stateDir('plugins'), options);
  } catch (error) {
    if (!hasCode(error, 'EACCES', 'EROFS', 'ENOSPC', 'EDQUOT', 'ENOTDIR', 'EPERM')) throw error;
  }
  return installPlugin(runDir, options);
}

async function startChild(
  program: Program,
  { settings, invocation, dir }: Prepared['facts'],
): Promise<{ child: Child; recording: Recording | undefined }> {
  const record = (format: 'cast' | 'log'): Recording | undefined =>
    settings.tee && invocation.persistsSession
      ? createRecording({ format, runId: runIdOf(dir), maxBytes: settings.teeMaxMegabytes * 1e6 })
      : undefined;
  const isAllTerminal = [0, 1, 2].every((descriptor) => isatty(descriptor)) && namedDescriptors(program).length === 0;
  if (isAllTerminal && !invocation.print) {
    try {
      const recording = record('cast');
      return { child: startInPty(program, dir, recording), recording };
    } catch (error) {
      warn(`There is no pty, so the output is not recorded. ${explain(error)}`);
    }
  }
  // Claude Code draws its interface whenever its stdout is a terminal, so then it must have the real one.
  const recording = isatty(1) && !invocation.print ? undefined : record('log');
  return { child: await startDirectly(program, recording), recording };
}
