import { addOwnArguments, resumeTarget } from '../claude/cli/arguments.ts';
import { environmentFor } from '../claude/cli/environment.ts';
import type { InstalledPlugin } from '../claude/hooks/plugin.ts';
import { randomSessionId } from '../claude/session-id.ts';
import type { RunFacts } from '../feature/run.ts';
import { LAUNCHER_VARIABLE, RUN_DIR_VARIABLE, type RunFiles } from '../store/run-dir.ts';
import { setUpPlugin } from '../supervisor/set-up-plugin.ts';
import type { Program } from '../terminal/child.ts';
import { notingProgram } from './recursion-guard.ts';

export type LaunchRequest = Pick<
  RunFacts,
  'invocation' | 'keepsHistory' | 'settings' | 'program' | 'version' | 'hasChosenBackupDir' | 'ownArguments'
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
  const { invocation, settings, program } = request;
  const { opens, forks, chosenId, mcpConfigs } = invocation;
  const cwd = process.cwd();
  const resumed =
    opens.kind === 'resume' || opens.kind === 'continue'
      ? await (await import('./before-resume.ts')).beforeResume(invocation, settings, cwd)
      : undefined;
  const notices =
    resumeTarget(args)?.value === ''
      ? await (await import('./resume-target.ts')).missingFromPicker(settings.backupDir, cwd)
      : (resumed?.notices ?? []);
  // Naming a new session lets us know it even where no hook runs. Claude Code refuses a name for any other.
  const isNew = opens.kind === 'new' || (forks && opens.kind !== 'chosen');
  const newSessionId = isNew && !chosenId && !invocation.hasUnknownFlag ? randomSessionId() : undefined;
  const sessionId = isNew ? (chosenId ?? newSessionId) : opens.kind === 'resume' ? resumed?.sessionId : undefined;
  if (sessionId) files.publish('session-id', `${sessionId}\n`);

  const { plugin, pluginDir, variables, ...setUp } = await setUpPlugin(request, files.dir);
  const command = (given: string[], id: string | undefined, named?: string): Program => ({
    file: program,
    args: addOwnArguments(given, { pluginDir, newSessionId: named }),
    env: notingProgram(program, {
      ...environmentFor(process.env, { prefix: plugin.prefix, sessionId: id, mcpConfigs }),
      ...variables,
      [RUN_DIR_VARIABLE]: files.dir,
      [LAUNCHER_VARIABLE]: String(process.pid),
    }),
  });
  return {
    start: command(args, sessionId, newSessionId),
    command,
    facts: {
      ...request,
      cwd,
      sessionId,
      ...setUp,
      filesOffer: resumed?.filesOffer,
      forkOf: forks ? resumed?.sessionId : undefined,
      startedAt: new Date().toISOString(),
    },
    plugin,
    notices,
  };
}
