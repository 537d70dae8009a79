import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { isObject, readJsonFile } from '../../system/fs/json-file.ts';
import { claudeConfigDir, claudeSettingsFile } from '../paths.ts';

/** Each field names the setting that imposes it, and its file. */
export type Policy = { pluginsForbiddenBy?: string; hooksOffBy?: string; moduleOffBy?: string };

const MANAGED_DIR = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** What the settings files that we can read will let our plugin do. Policy delivered any other way shows at run time. */
export async function readPolicy(): Promise<Policy> {
  const policy: Policy = {};
  for (const path of [claudeSettingsFile(), ...managedFiles()]) {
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

function managedFiles(): string[] {
  const dropIns = join(MANAGED_DIR, 'managed-settings.d');
  const files = [join(MANAGED_DIR, 'managed-settings.json'), join(claudeConfigDir(), 'remote-settings.json')];
  try {
    return [
      ...files,
      ...readdirSync(dropIns)
        .filter((name) => name.endsWith('.json'))
        .map((name) => join(dropIns, name)),
    ];
  } catch (error) {
    if (hasCode(error, 'ENOENT', 'ENOTDIR', 'EACCES')) return files;
    throw error;
  }
}

export async function readSettings(path: string): Promise<Record<string, unknown>> {
  try {
    const settings = await readJsonFile(path);
    return isObject(settings) ? settings : {};
  } catch (error) {
    // Claude Code reports its own broken files.
    if (hasCode(error, 'BAD_JSON')) return {};
    throw error;
  }
}
