import { homedir } from 'node:os';
import { join, resolve } from 'node:path';

export function claudeConfigDir(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

export function claudeSettingsFile(): string {
  return join(claudeConfigDir(), 'settings.json');
}

export function projectsDir(): string {
  return join(claudeConfigDir(), 'projects');
}

/** The folder beside a transcript that holds `subagents/` and `tool-results/`. */
export function sideDirOf(transcriptPath: string): string {
  return transcriptPath.replace(/\.jsonl$/, '');
}

/** Every prompt typed, for the up arrow. */
export function promptHistoryFile(): string {
  return join(claudeConfigDir(), 'history.jsonl');
}
