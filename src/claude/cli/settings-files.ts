import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { isObject, parseJson, readJsonFile } from '../../system/fs/json-file.ts';
import { projectRoot } from '../../system/fs/repository.ts';
import { claudeConfigDir, claudeSettingsFile } from '../paths.ts';

const MANAGED_DIR = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** The user's and the project's. Newer versions keep the local one at the root of the repository. */
export function ownSettingsFiles(cwd: string): string[] {
  const local = [cwd, projectRoot(cwd)].map((dir) => join(dir, '.claude/settings.local.json'));
  return [...new Set([claudeSettingsFile(), join(cwd, '.claude/settings.json'), ...local])];
}

export function managedSettingsFiles(): string[] {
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

/** A value of `--settings` is JSON or a path. Claude Code refuses a pipe, and reading one could hang. */
export async function readGivenSettings(value: string): Promise<Record<string, unknown>> {
  const settings = parseJson(value);
  if (isObject(settings)) return settings;
  return existsSync(value) && statSync(value).isFile() ? readSettings(value) : {};
}
