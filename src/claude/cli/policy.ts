import { isObject } from '../../system/fs/json-file.ts';
import { claudeSettingsFile } from '../paths.ts';
import { isTurnedOn } from './environment.ts';
import { REFUSING_POLICY, rememberedRefusal } from './refused-plugins.ts';
import { managedSettingsFiles, readSettings } from './settings-files.ts';

/** Each field names the setting that imposes it, and its file. */
export type Policy = { pluginsForbiddenBy?: string; hooksOffBy?: string; moduleOffBy?: string };

/** Variables that mean the same as `--bare` and `--safe-mode`. */
export const NO_PLUGIN_VARIABLES = ['CLAUDE_CODE_SIMPLE', 'CLAUDE_CODE_SAFE_MODE'];

/** What our plugin may do, by the environment, the settings files that we can read, and what earlier launches found. */
export async function readPolicy(managedSettings: string[] = []): Promise<Policy> {
  const policy: Policy = { pluginsForbiddenBy: NO_PLUGIN_VARIABLES.find((name) => isTurnedOn(process.env[name])) };
  for (const path of [claudeSettingsFile(), ...managedSettingsFiles()]) {
    const settings = await readSettings(path);
    const isManaged = path !== claudeSettingsFile();
    const setBy = (key: string): string | undefined => (settings[key] === true ? `${key} in ${path}` : undefined);
    policy.hooksOffBy ??= setBy('disableAllHooks') ?? (isManaged ? setBy('allowManagedHooksOnly') : undefined);
    if (!isManaged) continue;
    policy.pluginsForbiddenBy ??= setBy('disableSideloadFlags');
    if (guardOptions(settings).allowManagedModsOnly === true) policy.moduleOffBy ??= `allowManagedModsOnly in ${path}`;
  }
  if (rememberedRefusal(managedSettings).isRefused) policy.pluginsForbiddenBy ??= REFUSING_POLICY;
  return policy;
}

/** The options of the built-in plugin that decides which modules load. */
function guardOptions(settings: unknown): Record<string, unknown> {
  const options = ['pluginConfigs', 'cc-plugin-sec-default@builtin', 'options'].reduce(
    (value, key) => (isObject(value) ? value[key] : undefined),
    settings,
  );
  return isObject(options) ? options : {};
}
