import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import { isMisspelling } from './misspelling.ts';
import { type Settings, settingsSchema } from './schema.ts';

const KEYS = Object.keys(settingsSchema.shape);
const layerSchema = z.partial(settingsSchema);

/** `origin` says where the values stand, such as a file's path. */
export function validateSettings(values: unknown, origin: string): Partial<Settings> {
  const result = layerSchema.safeParse(values);
  if (result.success) return result.data;
  const [issue] = result.error.issues;
  if (issue?.code === 'unrecognized_keys') throw unknownKey(issue.keys[0] ?? '', origin);
  const key = issue?.path[0];
  if (typeof key !== 'string')
    throw invalid(`The settings in ${origin} must be an object.`, 'Write them as { "key": value }.');
  const found = JSON.stringify((values as Record<string, unknown>)[key]);
  throw invalid(`"${key}" in ${origin} must be ${issue?.message}, not ${found}.`, 'Correct it or remove it.');
}

/** Reads one `CLAUDE_SAFE_*` variable; `CLAUDE_SAFE_BACKUP_DIR` sets `backupDir`. */
export function validateVariable(name: string, text: string): Partial<Settings> {
  const spelled = name
    .slice('CLAUDE_SAFE_'.length)
    .toLowerCase()
    .replace(/_(.)/g, (_, letter: string) => letter.toUpperCase());
  const key = spelled === 'autoBackupTasks' ? 'enabled' : spelled;
  const readings = [text, readBoolean(text), text.trim() && Number(text), text.split(',').map((item) => item.trim())];
  const value = readings.find((reading) => layerSchema.safeParse({ [key]: reading }).success && reading !== undefined);
  return validateSettings({ [key]: value ?? text }, `the variable ${name}`);
}

function readBoolean(text: string): boolean | undefined {
  if (/^(1|true|yes|on)$/i.test(text)) return true;
  return /^(0|false|no|off)$/i.test(text) ? false : undefined;
}

function unknownKey(key: string, origin: string): SafeError {
  const nearest = KEYS.find((known) => isMisspelling(key, known));
  return invalid(
    `"${key}" in ${origin} is not a setting.`,
    nearest ? `Did you mean "${nearest}"?` : `The settings are ${KEYS.join(', ')}.`,
  );
}

function invalid(message: string, hint: string): SafeError {
  return new SafeError('BAD_SETTINGS', message, { hint });
}
