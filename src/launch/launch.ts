import type { Invocation } from '../claude/cli/arguments.ts';
import { namesCommand, versionOf } from '../claude/cli/capabilities.ts';
import { withoutOurPrefix } from '../claude/cli/environment.ts';
import type { SocketListener } from '../protocol/socket-listener.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import { defaultBackupDir, loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { ensureBackupDir } from '../store/backup-dir.ts';
import { createRunDir, RunFiles, removeRunDir } from '../store/run-dir.ts';
import { explain, hasCode } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { identify } from '../system/process/identity.ts';
import { warn } from '../system/text/stdio.ts';
import { withTimeout } from '../system/time.ts';
import { forwardSignals } from '../terminal/child.ts';
import { passThrough } from './pass-through.ts';
import type { Prepared } from './prepare.ts';
import { prepare } from './prepare.ts';
import { nextProgram, notingProgram, triedPrograms } from './recursion-guard.ts';
import { startChild } from './start-child.ts';

const LOAD_DELAY_MS = 400;

/**
 * Runs one protected session. Whatever this file imports at the top delays Claude Code's start, so the supervisor,
 * and zod with it, is loaded only once Claude Code is starting.
 */
export async function launch(args: string[], flags: Partial<Settings>, invocation: Invocation): Promise<Exit> {
  if (triedPrograms().length > 0) return passThrough(args, flags);
  const settings = await loadSettings(flags);
  const program = nextProgram(settings.claudePath);

  let prepared: Prepared;
  let files: RunFiles | undefined;
  try {
    const command = { file: program, env: notingProgram(program, withoutOurPrefix(process.env)) };
    const version = await versionOf(command);
    if (invocation.doubtfulWords && (await namesCommand(command, version, invocation.doubtfulWords)))
      return passThrough(args, flags);
    // Only a folder that the user chose can stop the launch. Of a fault in the default one, the supervisor tells.
    if (invocation.persistsSession && settings.backupDir !== defaultBackupDir()) ensureBackupDir(settings.backupDir);
    files = new RunFiles(createRunDir());
    prepared = await prepare(
      { args, invocation, settings, program, version, hasChosenBackupDir: flags.backupDir !== undefined },
      files,
    );
  } catch (error) {
    if (files) removeRunDir(files.dir);
    // A folder that cannot be used is for the user to put right. Any other fault of ours must not keep them from work.
    if (hasCode(error, 'UNUSABLE_BACKUP_DIR')) throw error;
    warn(`Nothing is protected in this run. ${explain(error)}`);
    return passThrough(args, flags);
  }

  try {
    return await run(prepared, files);
  } finally {
    removeRunDir(files.dir);
  }
}

async function run({ start, facts, plugin, notices }: Prepared, files: RunFiles): Promise<Exit> {
  const { child, recording, host } = await startChild(start, facts, files.dir);
  forwardSignals(child.signal);
  const ended = child.exited.finally(() => host?.detach());
  const identity = child.pid.then((pid) => (pid ? identify(pid) : undefined));
  let listener: SocketListener | undefined;
  try {
    listener = await listenOn(files.dir);
    // Loading takes a core for 100 ms, which Claude Code can use better until it has something to tell us.
    await withTimeout(LOAD_DELAY_MS, Promise.race([listener.called, ended]));
    const { supervise } = await import('../supervisor/supervise.ts');

    const claude = { keyboard: child.keyboard, endEarly: child.endEarly, identity, ended };
    for (const line of await supervise({ facts, claude, files, listener, plugin, recording, notices })) warn(line);
  } catch (error) {
    listener?.close();
    await ended;
    warn(`This run was not fully protected. ${explain(error)}`);
  }
  return ended;
}
