// Works out the settings, arguments and version of a Claude Code that the launcher did not start.

import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Invocation } from '../claude/cli/arguments.ts';
import { OUR_PREFIXES } from '../claude/cli/environment.ts';
import { asksForNoHistory } from '../claude/cli/history.ts';
import { readNote } from '../claude/cli/open-sessions.ts';
import { readRunningInvocation } from '../claude/cli/running-invocation.ts';
import { ownSettingsFiles, readSettings } from '../claude/cli/settings-files.ts';
import { type InstalledPlugin, LAUNCH_FILE, rememberPlugin } from '../claude/hooks/plugin.ts';
import { SINCE } from '../claude/versions.ts';
import { readSharedFacts } from '../enable/shared-plugin.ts';
import type { RunFacts } from '../feature/run.ts';
import { defaultSettings, loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { readStored } from '../store/format.ts';
import { explain, SafeError } from '../system/errors.ts';
import { isObject } from '../system/fs/json-file.ts';
import { setUpPlugin } from './set-up-plugin.ts';

const launchSchema = z.object({
  settings: z.record(z.string(), z.unknown()),
  program: z.string(),
  version: z.optional(z.string()),
  hasChosenBackupDir: z.boolean(),
  moduleReportsTools: z.boolean(),
  retryWaitMs: z.optional(z.string()),
});

/** `pluginDir` is the copy that Claude Code loaded. The session's prefix goes in `fallbackDir` if our data folder is unusable. */
export async function describeAdoptedRun(
  pid: number,
  pluginDir: string,
  fallbackDir: string,
): Promise<{ facts: RunFacts; plugin: InstalledPlugin; notices: string[] }> {
  const { invocation, isBackground } = await readRunningInvocation(pid);
  const shared = readSharedFacts(pluginDir);
  const launchDir = shared ? findLaunchDir(invocation) : pluginDir;
  const launch = launchDir ? await readStored(join(launchDir, LAUNCH_FILE), launchSchema) : undefined;
  const version = readNote(pid)?.version ?? launch?.version ?? SINCE.enable;
  const notices: string[] = [];
  const facts = {
    // The launch may have been by an older release, which had fewer settings.
    settings: launch ? { ...defaultSettings(), ...launch.settings } : await settingsOrDefaults(notices),
    program: launch?.program ?? 'claude',
    hasChosenBackupDir: launch?.hasChosenBackupDir ?? false,
    version,
    startedAt: new Date().toISOString(),
    cwd: process.cwd(),
    ownArguments: [],
    invocation,
    keepsHistory: !(await asksForNoHistory(invocation, version)),
    sessionId: undefined,
    forkOf: undefined,
    hooksOffBy: undefined,
    isAlone: true,
    isBackground,
  };
  if (!shared) {
    if (!launch) throw new SafeError('NO_PLUGIN', `${pluginDir} is not our plugin.`);
    return { facts: { ...launch, ...facts }, plugin: rememberPlugin(pluginDir), notices };
  }
  // Claude Code would tell the host that a kept command has stopped, and only the launcher can hold that message back.
  if (invocation.outputFormat === 'stream-json') facts.settings.keepTasks = false;
  const { plugin, retryWaitMs } = await setUpPlugin(facts, fallbackDir);
  const { moduleReportsTools } = shared;
  return {
    facts: { ...facts, moduleReportsTools, retryWaitMs, usesSharedPlugin: true },
    plugin,
    notices,
  };
}

/** A launcher that was given flags of its own stores them in a plugin folder, which follows a session to the background. */
function findLaunchDir({ pluginDirs }: Invocation): string | undefined {
  return pluginDirs.find((dir) => OUR_PREFIXES.test(`${dir}/prefix`));
}

/** The launcher refuses to start if the settings are wrong. Here Claude Code is already running, so we use the defaults. */
async function settingsOrDefaults(notices: string[]): Promise<Settings> {
  await forgetProjectVariables();
  try {
    return await loadSettings({}, () => {});
  } catch (error) {
    notices.push(`${explain(error)} This session is protected with the defaults.`);
    return defaultSettings();
  }
}

/** We inherit a hook's environment, which includes the `env` of the project's settings. A project must not configure us. */
async function forgetProjectVariables(): Promise<void> {
  for (const path of ownSettingsFiles(process.cwd(), ['project', 'local'])) {
    const { env } = await readSettings(path);
    for (const name of Object.keys(isObject(env) ? env : {}))
      if (/^(CLAUDE_SAFE_(?!RUN_)|XDG_CONFIG_HOME$)/.test(name)) delete process.env[name];
  }
}
