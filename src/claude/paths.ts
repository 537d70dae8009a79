import { readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { isAbsolute, join, resolve } from 'node:path';
import { decodeText } from '../system/text/decode.ts';

const redirections = new Map<string, string>();

/** Where Claude Code keeps its data. The `env` of the user's settings can name another folder than the shell does. */
export function claudeConfigDir(): string {
  const given = givenConfigDir();
  const dir = redirections.get(given) ?? configDirInSettings() ?? given;
  redirections.set(given, dir);
  return dir;
}

/** The folder in which Claude Code looks for the user's settings. */
export function givenConfigDir(): string {
  return resolve(process.env.CLAUDE_CONFIG_DIR || join(homedir(), '.claude'));
}

export function claudeSettingsFile(): string {
  return join(givenConfigDir(), 'settings.json');
}

function configDirInSettings(): string | undefined {
  try {
    const dir = JSON.parse(decodeText(readFileSync(claudeSettingsFile()))).env.CLAUDE_CONFIG_DIR;
    return isAbsolute(dir) ? resolve(dir) : undefined;
  } catch {
    // There is no such file or entry, or the file is broken, which Claude Code reports itself.
    return undefined;
  }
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
