// Claude Code loads a plugin that it finds in the user's skills folder, with no flag and no entry in any settings file.

import { join } from 'node:path';
import { isObject } from '../../system/fs/json-file.ts';
import { claudeConfigDir } from '../paths.ts';
import type { Invocation } from './arguments.ts';
import { isTurnedOn } from './environment.ts';
import { NO_PLUGIN_VARIABLES } from './policy.ts';
import { managedSettingsFiles, readSettings, settingsInForce } from './settings-files.ts';

export const PLUGIN_ID = 'safe@skills-dir';

/** Where our plugin has to be, or a link to it. */
export function skillsEntry(configDir: string = claudeConfigDir()): string {
  return join(configDir, 'skills', 'safe');
}

/** The managed setting that stops Claude Code from looking there, and its file. */
export async function skillsDirForbiddenBy(): Promise<string | undefined> {
  const listsIt = (list: unknown[]): boolean => list.some((entry) => isObject(entry) && entry.source === 'skills-dir');
  for (const path of managedSettingsFiles()) {
    const { strictKnownMarketplaces, blockedMarketplaces, strictPluginOnlyCustomization } = await readSettings(path);
    if (Array.isArray(strictKnownMarketplaces) && !listsIt(strictKnownMarketplaces))
      return `strictKnownMarketplaces in ${path}`;
    if (Array.isArray(blockedMarketplaces) && listsIt(blockedMarketplaces)) return `blockedMarketplaces in ${path}`;
    if ([strictPluginOnlyCustomization].flat().some((value) => value === true || value === 'skills'))
      return `strictPluginOnlyCustomization in ${path}`;
  }
  return undefined;
}

/** Whether the user has turned the plugin off in Claude Code itself, as `/plugin` does. */
export async function isSwitchedOff(invocation: Invocation): Promise<boolean> {
  const lists = (await settingsInForce(invocation)).map((settings) => settings.enabledPlugins).filter(isObject);
  return Object.assign({}, ...lists)[PLUGIN_ID] === false;
}

/** Whether this command line loads the plugin from there, as far as flags and files can tell. */
export async function loadsSkillsEntry(invocation: Invocation): Promise<boolean> {
  if (invocation.isRestricted || invocation.hooksOffBy || !invocation.settingSources.includes('user')) return false;
  if (NO_PLUGIN_VARIABLES.some((name) => isTurnedOn(process.env[name]))) return false;
  return !(await isSwitchedOff(invocation)) && !(await skillsDirForbiddenBy());
}
