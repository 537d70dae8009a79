import type { Invocation } from '../claude/cli/arguments.ts';
import { addOwnArguments } from '../claude/cli/arguments.ts';
import { flagsOfJob } from '../claude/cli/background-jobs.ts';
import { versionOf } from '../claude/cli/capabilities.ts';
import { OUR_PREFIXES, withoutOurPrefix } from '../claude/cli/environment.ts';
import { askIfPluginsAreRefused, rememberedRefusal } from '../claude/cli/refused-plugins.ts';
import { SINCE, versionHas } from '../claude/versions.ts';
import { toArguments } from '../settings/flags.ts';
import { defaultBackupDir, loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { ensureBackupDir } from '../store/backup-dir.ts';
import { setUpPlugin } from '../supervisor/set-up-plugin.ts';
import { explain } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { warn } from '../system/text/stdio.ts';
import { beforeResume } from './before-resume.ts';
import { passThrough } from './pass-through.ts';
import { nextProgram, notingProgram, triedPrograms } from './recursion-guard.ts';

/** Starts a session in another process. Only our plugin goes with it, and that finds the session a supervisor. */
export async function handOver(args: string[], flags: Partial<Settings>, invocation: Invocation): Promise<Exit> {
  if (triedPrograms().length > 0) return passThrough(args, flags);
  const settings = await loadSettings(flags);
  if (settings.backupDir !== defaultBackupDir()) ensureBackupDir(settings.backupDir);
  const program = nextProgram(settings.claudePath);
  let pluginDir: string | undefined;
  try {
    const command = { file: program, env: notingProgram(program, withoutOurPrefix(process.env)) };
    const version = await versionOf(command);
    // A refusal would come in the other process, where we could not see it and start again.
    if (rememberedRefusal(invocation.managedSettings).isStale)
      await askIfPluginsAreRefused(command, invocation.managedSettings);
    const { opens, forks } = invocation;
    const resumed =
      opens.kind === 'resume' || opens.kind === 'continue'
        ? await beforeResume(invocation, settings, process.cwd())
        : undefined;
    for (const notice of resumed?.notices ?? []) warn(notice);
    const { hooksOffBy, usesSharedPlugin, ...setUp } = await setUpPlugin({
      invocation,
      settings,
      program,
      version,
      hasChosenBackupDir: flags.backupDir !== undefined,
      ownArguments: toArguments(flags),
    });
    // Given a plugin, Claude Code would start a copy of such a session.
    const jobFlags = resumed?.sessionId && !forks ? await flagsOfJob(resumed.sessionId) : undefined;
    const obstacle = [
      !versionHas(version, 'backgroundSessions') && `That needs Claude Code ${SINCE.backgroundSessions} or later.`,
      hooksOffBy && `Our hooks are off (${hooksOffBy}).`,
      jobFlags &&
        !usesSharedPlugin &&
        !jobFlags.some((flag) => OUR_PREFIXES.test(`${flag}/prefix`)) &&
        'It was first started without claude-safe. To go on in a protected copy, add --fork-session.',
    ].find(Boolean);
    if (obstacle) warn(`${NOT_FOLLOWED} ${obstacle}`);
    else if (!jobFlags) pluginDir = setUp.pluginDir;
  } catch (error) {
    warn(`${NOT_FOLLOWED} ${explain(error)}`);
  }
  return passThrough(addOwnArguments(args, { pluginDir }), flags);
}

const NOT_FOLLOWED = 'This session runs in another process, and is not protected there.';
