import { existsSync, readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { isObject, parseJson, readJsonFile } from '../../system/fs/json-file.ts';
import { projectRoot } from '../../system/fs/repository.ts';
import { claudeConfigDir, claudeSettingsFile } from '../paths.ts';
import type { Invocation } from './arguments.ts';
import { isTurnedOn } from './environment.ts';

const MANAGED_DIR = process.platform === 'darwin' ? '/Library/Application Support/ClaudeCode' : '/etc/claude-code';

/** The settings that this command line makes Claude Code read, as far as they are in files. Later ones take precedence. */
export function settingsInForce({ settingSources, givenSettings }: Invocation): Promise<Record<string, unknown>[]> {
  return Promise.all([
    ...ownSettingsFiles(process.cwd(), settingSources).map(readSettings),
    ...givenSettings.map(readGivenSettings),
    ...managedSettingsFiles().map(readSettings),
  ]);
}

/** Claude Code's own environment, in which the `env` of a settings file replaces a variable of the shell. */
export function variablesInForce(settings: Record<string, unknown>[]): Record<string, unknown> {
  return Object.assign({}, process.env, ...settings.map(({ env }) => env).filter(isObject));
}

export async function isCompactionOff(invocation: Invocation): Promise<boolean> {
  return isTurnedOn(variablesInForce(await settingsInForce(invocation)).DISABLE_COMPACT);
}

/** The user's and the project's. Newer versions keep the local one at the root of the repository. */
export function ownSettingsFiles(cwd: string, sources = ['user', 'project', 'local']): string[] {
  const filesBySource = {
    user: [claudeSettingsFile()],
    project: [join(cwd, '.claude/settings.json')],
    local: [cwd, projectRoot(cwd)].map((dir) => join(dir, '.claude/settings.local.json')),
  };
  return [...new Set(Object.entries(filesBySource).flatMap(([name, files]) => (sources.includes(name) ? files : [])))];
}

export function managedSettingsFiles(): string[] {
  const dropIns = join(MANAGED_DIR, 'managed-settings.d');
  const files = [join(MANAGED_DIR, 'managed-settings.json'), join(claudeConfigDir(), 'remote-settings.json')];
  if (!existsSync(dropIns)) return files;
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
async function readGivenSettings(value: string): Promise<Record<string, unknown>> {
  const settings = parseJson(value);
  if (isObject(settings)) return settings;
  return existsSync(value) && statSync(value).isFile() ? readSettings(value) : {};
}
