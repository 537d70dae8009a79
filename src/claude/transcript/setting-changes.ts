import type { Entry } from './entries.ts';

export type SettingChange =
  { kind: 'mode'; mode: 'plan' } | { kind: 'model-accepted' } | { kind: 'model-typed'; name?: string };

/** No hook runs for /plan or /model, so only their records show that the user has changed the mode or the model. */
export function settingChangeIn(entry: Entry): SettingChange | undefined {
  const [command, name] =
    (entry.kind === 'possible-request' && entry.via === 'command') || entry.kind === 'user-command'
      ? entry.text.split(/\s+/)
      : [];
  if (command === '/plan') return { kind: 'mode', mode: 'plan' };
  if (command === '/model') return { kind: 'model-typed', name };
  return entry.kind === 'command-output' && entry.text.startsWith('Set model to')
    ? { kind: 'model-accepted' }
    : undefined;
}
