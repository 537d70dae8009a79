import { dirname } from 'node:path';
import { expectsModule, expectsSkillsEntry } from '../claude/cli/capabilities.ts';
import { canHoldPrefix } from '../claude/cli/environment.ts';
import { type Policy, readPolicy } from '../claude/cli/policy.ts';
import { RETRY_WAIT, retryVariables } from '../claude/cli/retries.ts';
import { loadsSkillsEntry } from '../claude/cli/skills-dir.ts';
import type { PluginOptions } from '../claude/hooks/config.ts';
import type { InstalledPlugin } from '../claude/hooks/plugin.ts';
import { installFlagsPlugin, installPlugin } from '../claude/hooks/plugin.ts';
import { versionHas } from '../claude/versions.ts';
import { refreshSharedPlugin, type SharedFacts } from '../enable/shared-plugin.ts';
import type { LaunchFacts, RunFacts } from '../feature/run.ts';
import { hasCode, isUnusableFolder, SafeError } from '../system/errors.ts';
import { dataDir, packageFile } from '../system/fs/paths.ts';

export type PluginSetUp = Pick<RunFacts, 'moduleReportsTools' | 'hooksOffBy' | 'retryWaitMs' | 'usesSharedPlugin'> & {
  plugin: InstalledPlugin;
  /** The value for `--plugin-dir`, if there is to be one. */
  pluginDir: string | undefined;
  /** What to add to Claude Code's environment. */
  variables: Record<string, string>;
};

/** Writes the plugin for this launch, into `fallbackDir` if our data folder is unusable, and decides how it is loaded. */
export async function setUpPlugin(
  {
    invocation,
    settings,
    program,
    version,
    hasChosenBackupDir,
    ownArguments,
  }: Pick<RunFacts, 'invocation' | 'settings' | 'program' | 'version' | 'hasChosenBackupDir' | 'ownArguments'>,
  fallbackDir?: string,
): Promise<PluginSetUp> {
  const policy = await readPolicy(invocation.managedSettings);
  const withoutPlugin =
    invocation.hooksOffBy ?? policy.pluginsForbiddenBy ?? (settings.plugin ? undefined : 'the "plugin" setting');
  const moduleReportsTools = !policy.moduleOffBy && expectsModule(program, version);
  const retries = settings.keepGoing ? await retryVariables(version, invocation, settings.keepGoingHours) : {};
  const launch: LaunchFacts & { formatVersion: number } = {
    formatVersion: 1,
    settings,
    program,
    version,
    hasChosenBackupDir,
    moduleReportsTools,
    retryWaitMs: retries[RETRY_WAIT],
  };
  const plugin = placePlugin(fallbackDir, {
    version,
    moduleReportsTools,
    startsSilently: invocation.outputFormat === 'stream-json',
    launch: versionHas(version, 'backgroundSessions') ? launch : undefined,
  });
  // After `enable`, Claude Code loads the shared copy by itself, and would report ours as a conflict.
  const shared = refreshIfPossible(policy);
  const usesSharedPlugin =
    shared?.packageDir === packageFile() &&
    shared.moduleReportsTools === moduleReportsTools &&
    versionHas(version, 'enable') &&
    expectsSkillsEntry(program) &&
    (await loadsSkillsEntry(invocation));
  // A session that moves to the background reads the settings files again, but loses our flags and variables.
  // It keeps its `--plugin-dir`, so they travel in a small plugin of their own.
  const hasOwnSettings =
    ownArguments.length > 0 || Object.keys(process.env).some((name) => /^CLAUDE_SAFE_(?!RUN_)/.test(name));
  const writeFlagsPlugin = (): string | undefined =>
    hasOwnSettings && !invocation.print ? installFlagsPlugin(dirname(plugin.dir), launch) : undefined;
  return {
    plugin,
    pluginDir: withoutPlugin ? undefined : usesSharedPlugin ? writeFlagsPlugin() : plugin.dir,
    variables: {
      ...retries,
      CLAUDE_SAFE_RUN_REACH: invocation.reach,
      CLAUDE_SAFE_RUN_HEADLESS: invocation.print ? '1' : '',
    },
    moduleReportsTools,
    retryWaitMs: launch.retryWaitMs,
    usesSharedPlugin,
    hooksOffBy: (usesSharedPlugin ? undefined : withoutPlugin) ?? policy.hooksOffBy,
  };
}

/** Undefined if `enable` is off or the shared copy cannot be updated. The launch then uses a copy of its own. */
function refreshIfPossible(policy: Policy): SharedFacts | undefined {
  try {
    return refreshSharedPlugin(policy);
  } catch (error) {
    if (isUnusableFolder(error) || hasCode(error, 'NEWER_FORMAT')) return undefined;
    throw error;
  }
}

export function placePlugin(fallbackDir: string | undefined, options: PluginOptions): InstalledPlugin {
  try {
    if (canHoldPrefix(dataDir())) return installPlugin(dataDir('plugins'), options);
  } catch (error) {
    if (!isUnusableFolder(error)) throw error;
  }
  if (fallbackDir) return installPlugin(fallbackDir, options);
  throw new SafeError('NO_PLUGIN', `Our plugin cannot be kept in ${dataDir()}.`, {
    hint: 'Set XDG_DATA_HOME to another folder.',
  });
}
