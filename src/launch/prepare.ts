import { randomUUID } from 'node:crypto';
import { addOwnArguments } from '../claude/cli/arguments.ts';
import { expectsModule } from '../claude/cli/capabilities.ts';
import { canHoldPrefix, environmentFor } from '../claude/cli/environment.ts';
import { readPolicy } from '../claude/cli/policy.ts';
import { retryVariables } from '../claude/cli/retries.ts';
import type { PluginOptions } from '../claude/hooks/config.ts';
import type { InstalledPlugin } from '../claude/hooks/plugin.ts';
import { installPlugin } from '../claude/hooks/plugin.ts';
import type { RunFacts } from '../feature/run.ts';
import { RUN_DIR_VARIABLE, type RunFiles } from '../store/run-dir.ts';
import { isUnusableFolder } from '../system/errors.ts';
import { dataDir } from '../system/fs/paths.ts';
import type { Program } from '../terminal/child.ts';
import { notingProgram } from './recursion-guard.ts';

export type LaunchRequest = Pick<
  RunFacts,
  'invocation' | 'settings' | 'program' | 'version' | 'hasChosenBackupDir' | 'ownArguments'
> & {
  args: string[];
};

/** `command` gives what to run for any arguments of the user's. */
export type Prepared = {
  start: Program;
  command(args: string[], sessionId: string, newSessionId?: string): Program;
  facts: RunFacts;
  plugin: InstalledPlugin;
  notices: string[];
};

/** All that has to be settled before Claude Code starts. */
export async function prepare({ args, ...request }: LaunchRequest, files: RunFiles): Promise<Prepared> {
  const { invocation, settings, program, version } = request;
  const { opens, forks, chosenId, mcpConfigs } = invocation;
  const cwd = process.cwd();
  const resumed =
    opens.kind === 'resume' || opens.kind === 'continue'
      ? await (await import('./before-resume.ts')).beforeResume(invocation, settings, cwd)
      : undefined;
  const notices = resumed?.notices ?? [];
  // Naming a new session lets us know it even where no hook runs. Claude Code refuses a name for any other.
  const isNew = opens.kind === 'new' || (forks && opens.kind !== 'chosen');
  const newSessionId = isNew && !chosenId && !invocation.hasUnknownFlag ? randomUUID() : undefined;
  const sessionId = isNew ? (chosenId ?? newSessionId) : opens.kind === 'resume' ? resumed?.sessionId : undefined;
  if (sessionId) files.publish('session-id', `${sessionId}\n`);

  const policy = await readPolicy();
  const withoutPlugin =
    invocation.hooksOffBy ?? policy.pluginsForbiddenBy ?? (settings.plugin ? undefined : 'the "plugin" setting');
  const moduleReportsTools = !policy.moduleOffBy && expectsModule(program, version);
  const plugin = placePlugin(files.dir, {
    version,
    moduleReportsTools,
    startsSilently: invocation.outputFormat === 'stream-json',
  });
  const retries = settings.keepGoing ? await retryVariables(version, process.env, settings.keepGoingHours) : {};
  const command = (given: string[], id: string | undefined, named?: string): Program => ({
    file: program,
    args: addOwnArguments(given, { pluginDir: withoutPlugin ? undefined : plugin.dir, newSessionId: named }),
    env: notingProgram(program, {
      ...environmentFor(process.env, { prefix: plugin.prefix, sessionId: id, mcpConfigs }),
      ...retries,
      [RUN_DIR_VARIABLE]: files.dir,
    }),
  });
  return {
    start: command(args, sessionId, newSessionId),
    command,
    facts: {
      ...request,
      cwd,
      sessionId,
      moduleReportsTools,
      forkOf: forks ? resumed?.sessionId : undefined,
      hooksOffBy: withoutPlugin ?? policy.hooksOffBy,
      startedAt: new Date().toISOString(),
    },
    plugin,
    notices,
  };
}

export function placePlugin(runDir: string, options: PluginOptions): InstalledPlugin {
  try {
    if (canHoldPrefix(dataDir())) return installPlugin(dataDir('plugins'), options);
  } catch (error) {
    if (!isUnusableFolder(error)) throw error;
  }
  return installPlugin(runDir, options);
}
