import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Invocation } from '../claude/cli/arguments.ts';
import { namesCommand, versionOf } from '../claude/cli/capabilities.ts';
import { withoutOurPrefix } from '../claude/cli/environment.ts';
import { asksForNoHistory } from '../claude/cli/history.ts';
import { askIfPluginsAreRefused, REFUSING_POLICY, rememberedRefusal } from '../claude/cli/refused-plugins.ts';
import { toArguments } from '../settings/flags.ts';
import { defaultBackupDir, loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { ensureBackupDir } from '../store/backup-dir.ts';
import { createRunDir, endRun, RunFiles, removeRunDir } from '../store/run-dir.ts';
import { explain, hasCode } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { warn } from '../system/text/stdio.ts';
import { wouldAddonCrash } from '../terminal/addon.ts';
import { passThrough } from './pass-through.ts';
import type { Prepared } from './prepare.ts';
import { prepare } from './prepare.ts';
import { nextProgram, notingProgram, triedPrograms } from './recursion-guard.ts';
import { runToTheEnd } from './run.ts';
import { stageFor, wantsPty } from './stage.ts';

/** Claude Code refuses a flag at its very start. This allows for a slow machine. */
const REFUSAL_MS = 15_000;

/**
 * Runs one protected session. Whatever this file imports at the top delays Claude Code's start, so the supervisor,
 * and zod with it, is loaded only once Claude Code is starting.
 */
export async function launch(args: string[], flags: Partial<Settings>, invocation: Invocation): Promise<Exit> {
  if (triedPrograms().length > 0) return passThrough(args, flags);
  const settings = await loadSettings(flags);
  const program = nextProgram(settings.claudePath);
  const command = { file: program, env: notingProgram(program, withoutOurPrefix(process.env)) };
  const startedAt = Date.now();

  /** If a policy made Claude Code refuse our plugin, it has read no input and done nothing, so it can start again. */
  async function againIfRefused(exit: Exit): Promise<Exit> {
    const failedAtOnce = 'code' in exit && exit.code === 1 && Date.now() - startedAt < REFUSAL_MS;
    if (!failedAtOnce || invocation.hooksOffBy || !settings.plugin) return exit;
    if (rememberedRefusal(invocation.managedSettings).isRefused) return exit;
    if (!(await askIfPluginsAreRefused(command, invocation.managedSettings))) return exit;
    warn('A policy forbids --plugin-dir, which claude-safe had added. Starting again without our plugin.');
    return launch(args, flags, { ...invocation, hooksOffBy: REFUSING_POLICY });
  }

  let prepared: Prepared;
  let files: RunFiles | undefined;
  try {
    const version = await versionOf(command);
    const refusal = rememberedRefusal(invocation.managedSettings);
    // The policy may have been lifted.
    if (refusal.isRefused && refusal.isStale) await askIfPluginsAreRefused(command, invocation.managedSettings);
    if (invocation.doubtfulWords && (await namesCommand(command, version, invocation.doubtfulWords)))
      return passThrough(args, flags);
    const keepsHistory = !(await asksForNoHistory(invocation, version));
    // Only a folder that the user chose can stop the launch. Of a fault in the default one, the supervisor tells.
    if (keepsHistory && settings.backupDir !== defaultBackupDir()) ensureBackupDir(settings.backupDir);
    const request = {
      args,
      invocation,
      keepsHistory,
      settings,
      program,
      version,
      hasChosenBackupDir: flags.backupDir !== undefined,
      ownArguments: toArguments(flags),
    };
    const isInTerminal = wantsPty({ args, env: process.env }, invocation);
    const running =
      invocation.opens.kind === 'new' || invocation.forks
        ? undefined
        : await (await import('./join.ts')).runToJoin(request, isInTerminal);
    if (running) return (await import('./attach.ts')).joinRun(running);
    if (settings.keepGoing && isInTerminal && !wouldAddonCrash())
      return (await import('./attach.ts')).startLasting(request).then(againIfRefused);
    files = new RunFiles(createRunDir());
    prepared = await prepare(request, files);
  } catch (error) {
    if (files) removeRunDir(files.dir);
    // A folder that cannot be used is for the user to put right. Any other fault of ours must not keep them from work.
    if (hasCode(error, 'UNUSABLE_BACKUP_DIR', 'LIVE_SESSION')) throw error;
    warn(`Nothing is protected in this run. ${explain(error)}`);
    return passThrough(args, flags);
  }

  try {
    for (const notice of prepared.notices) warn(notice);
    const { exit, lines } = await runToTheEnd(
      args,
      prepared,
      files,
      stageFor(prepared.start, prepared.facts, files.dir),
    );
    for (const line of lines) warn(line);
    // The first hook publishes the owner, which shows that the plugin was loaded.
    if (existsSync(join(files.dir, 'owner')) || prepared.facts.hooksOffBy) return exit;
    await endRun(files.dir);
    return await againIfRefused(exit);
  } finally {
    await endRun(files.dir);
  }
}
