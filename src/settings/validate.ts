import * as z from 'zod/mini';
import { SafeError } from '../system/errors.ts';
import { isObject } from '../system/fs/json-file.ts';
import { isMisspelling } from './misspelling.ts';
import { type Settings, settingsSchema } from './schema.ts';

const KEYS = Object.keys(settingsSchema.shape);
const layerSchema = z.partial(settingsSchema);

/** `origin` says where the values stand, such as a file's path. */
export function validateSettings(values: unknown, origin: string): Partial<Settings> {
  const meant = isObject(values)
    ? Object.fromEntries(Object.entries(values).map(([key, value]) => [key, plainMeaning(key, value)]))
    : values;
  const result = layerSchema.safeParse(meant);
  if (result.success) return withVariables(result.data, origin);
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
  return validateSettings({ [key]: text }, `the variable ${name}`);
}

/** Takes "14" for 14, "Always" for "always" and "off" for false, wherever only that fits the setting. */
function plainMeaning(key: string, value: unknown): unknown {
  if (typeof value !== 'string' && typeof value !== 'number') return value;
  const text = String(value).trim();
  // A comma inside braces belongs to a glob.
  const asWords = typeof value === 'string' ? [text.toLowerCase(), text.split(/\s*,(?![^{]*\})\s*/)] : [];
  const readings = [value, readBoolean(text), text && Number(text), ...asWords];
  return (
    readings.find((reading) => reading !== undefined && layerSchema.safeParse({ [key]: reading }).success) ?? value
  );
}

/** No shell has seen these paths, so `$HOME` would otherwise name a folder in the project. */
function withVariables(settings: Partial<Settings>, origin: string): Partial<Settings> {
  const expand = (path: string): string =>
    path.replace(
      /\$(?:(\w+)|\{(\w+)\})/g,
      (whole, bare: string | undefined, braced: string | undefined, offset: number) => {
        const value = process.env[bare ?? braced ?? ''];
        if (!value && offset === 0)
          throw invalid(
            `"${path}" in ${origin} starts with ${whole}, which is not set.`,
            'Set it, or write the path out.',
          );
        return value || whole;
      },
    );
  const { backupDir, claudePath, markers, replica, replicaIdentityFile } = settings;
  return {
    ...settings,
    ...(backupDir && { backupDir: expand(backupDir) }),
    ...(claudePath && { claudePath: expand(claudePath) }),
    ...(replica && { replica: expand(replica) }),
    ...(replicaIdentityFile && { replicaIdentityFile: expand(replicaIdentityFile) }),
    ...(markers && { markers: markers.map(expand) }),
  };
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
