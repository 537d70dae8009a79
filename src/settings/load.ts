import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import defaults from '../../config/defaults.json' with { type: 'json' };
import { claudeConfigDir, claudeSettingsFile } from '../claude/paths.ts';
import { explain, hasCode, SafeError } from '../system/errors.ts';
import { isObject, readJsonFile } from '../system/fs/json-file.ts';
import { configFile, expandHome } from '../system/fs/paths.ts';
import { warn } from '../system/text/stdio.ts';
import { isMisspelling } from './misspelling.ts';
import type { Settings } from './schema.ts';
import { isWellFormed } from './well-formed.ts';

const BLOCK = 'taskOutputPersistence';

// The validator is loaded only when there is something to validate: Claude Code is waiting to be spawned.
const validator = (): Promise<typeof import('./validate.ts')> => import('./validate.ts');

export function defaultBackupDir(): string {
  return join(claudeConfigDir(), 'task-backups');
}

export function defaultSettings(): Settings {
  return { ...(defaults as Omit<Settings, 'backupDir'>), backupDir: defaultBackupDir() };
}

export async function loadSettings(
  flags: Partial<Settings>,
  onWarning: (line: string) => void = warn,
): Promise<Settings> {
  const settings = {
    ...defaultSettings(),
    ...(await readClaudeBlock(claudeSettingsFile(), onWarning)),
    ...(await readConfigFile(configFile())),
    ...(await readVariables()),
    ...flags,
  };
  if (settings.replicaIdentityFile) settings.replicaIdentityFile = resolve(expandHome(settings.replicaIdentityFile));
  return { ...settings, backupDir: resolve(expandHome(settings.backupDir)) };
}

async function readClaudeBlock(path: string, warn: (line: string) => void): Promise<Partial<Settings>> {
  let file: unknown;
  try {
    file = await readJsonFile(path);
  } catch (error) {
    // A broken file that holds nothing of ours is for Claude Code to deal with, as it would without us.
    if (!hasCode(error, 'BAD_JSON') || (!(error as Error).cause && readFileSync(path, 'utf8').includes(BLOCK)))
      throw error;
    warn(explain(error));
  }
  if (!isObject(file)) return {};
  const misspelt = Object.keys(file).find((key) => key !== BLOCK && isMisspelling(key, BLOCK));
  if (misspelt) {
    throw new SafeError('BAD_SETTINGS', `"${misspelt}" in ${path} is not a setting.`, {
      hint: `Did you mean "${BLOCK}"?`,
    });
  }
  return file[BLOCK] === undefined ? {} : validated(file[BLOCK], `${path} (${BLOCK})`);
}

async function readConfigFile(path: string): Promise<Partial<Settings>> {
  const file = await readJsonFile(path);
  if (file === undefined) return {};
  if (!isObject(file)) return validated(file, path);
  // People paste the block from Claude Code's settings as it is.
  const { $schema: _, [BLOCK]: block = {}, ...own } = file;
  return { ...(await validated(block, `${path} (${BLOCK})`)), ...(await validated(own, path)) };
}

async function validated(values: unknown, origin: string): Promise<Partial<Settings>> {
  return isWellFormed(values) ? values : (await validator()).validateSettings(values, origin);
}

async function readVariables(): Promise<Partial<Settings>> {
  const settings: Partial<Settings> = {};
  for (const [name, text] of Object.entries(process.env)) {
    // CLAUDE_SAFE_RUN_* is how a run talks to its own children.
    if (!text || !/^CLAUDE_SAFE_(?!RUN_)/.test(name)) continue;
    Object.assign(settings, (await validator()).validateVariable(name, text));
  }
  return settings;
}
