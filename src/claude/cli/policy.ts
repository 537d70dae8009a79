import { isObject } from '../../system/fs/json-file.ts';
import { claudeSettingsFile } from '../paths.ts';
import { managedSettingsFiles, readSettings } from './settings-files.ts';

/** Each field names the setting that imposes it, and its file. */
export type Policy = { pluginsForbiddenBy?: string; hooksOffBy?: string; moduleOffBy?: string };

/** What the settings files that we can read will let our plugin do. Policy delivered any other way shows at run time. */
export async function readPolicy(): Promise<Policy> {
  const policy: Policy = {};
  for (const path of [claudeSettingsFile(), ...managedSettingsFiles()]) {
    const settings = await readSettings(path);
    const isManaged = path !== claudeSettingsFile();
    const setBy = (key: string): string | undefined => (settings[key] === true ? `${key} in ${path}` : undefined);
    policy.hooksOffBy ??= setBy('disableAllHooks') ?? (isManaged ? setBy('allowManagedHooksOnly') : undefined);
    if (!isManaged) continue;
    policy.pluginsForbiddenBy ??= setBy('disableSideloadFlags');
    if (guardOptions(settings).allowManagedModsOnly === true) policy.moduleOffBy ??= `allowManagedModsOnly in ${path}`;
  }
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
