import { expectsModule } from '../claude/cli/capabilities.ts';
import { canHoldPrefix } from '../claude/cli/environment.ts';
import { readPolicy } from '../claude/cli/policy.ts';
import { RETRY_WAIT, retryVariables } from '../claude/cli/retries.ts';
import type { PluginOptions } from '../claude/hooks/config.ts';
import type { InstalledPlugin } from '../claude/hooks/plugin.ts';
import { installPlugin } from '../claude/hooks/plugin.ts';
import { versionHas } from '../claude/versions.ts';
import type { LaunchFacts, RunFacts } from '../feature/run.ts';
import { isUnusableFolder, SafeError } from '../system/errors.ts';
import { dataDir, stateDir } from '../system/fs/paths.ts';

export type PluginSetUp = Pick<RunFacts, 'moduleReportsTools' | 'hooksOffBy' | 'exitCodesDir'> & {
  plugin: InstalledPlugin;
  /** What forbids passing the plugin at all. */
  withoutPlugin: string | undefined;
  retries: Record<string, string>;
};

/** Writes the plugin that suits this launch. `fallbackDir` is for when our own folder cannot hold it. */
export async function setUpPlugin(
  {
    invocation,
    settings,
    program,
    version,
    hasChosenBackupDir,
  }: Pick<RunFacts, 'invocation' | 'settings' | 'program' | 'version' | 'hasChosenBackupDir'>,
  fallbackDir?: string,
): Promise<PluginSetUp> {
  const policy = await readPolicy(invocation.managedSettings);
  const withoutPlugin =
    invocation.hooksOffBy ?? policy.pluginsForbiddenBy ?? (settings.plugin ? undefined : 'the "plugin" setting');
  const moduleReportsTools = !policy.moduleOffBy && expectsModule(program, version);
  const retries = settings.keepGoing ? await retryVariables(version, invocation, settings.keepGoingHours) : {};
  const exitCodesDir = settings.keepTasks ? stateDir('exit-codes') : undefined;
  const launch: LaunchFacts & { formatVersion: number } = {
    formatVersion: 1,
    settings,
    program,
    version,
    hasChosenBackupDir,
    moduleReportsTools,
    exitCodesDir,
  };
  const plugin = placePlugin(fallbackDir, {
    version,
    moduleReportsTools,
    exitCodesDir,
    startsSilently: invocation.outputFormat === 'stream-json',
    retryWaitMs: retries[RETRY_WAIT],
    launch: versionHas(version, 'backgroundSessions') ? launch : undefined,
  });
  return {
    plugin,
    withoutPlugin,
    retries,
    moduleReportsTools,
    exitCodesDir,
    hooksOffBy: withoutPlugin ?? policy.hooksOffBy,
  };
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
