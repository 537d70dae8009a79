import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PRIVATE_DIR, PRIVATE_FILE } from '../../system/fs/durable.ts';
import { packageFile } from '../../system/fs/paths.ts';
import { findPrograms } from '../../system/process/find-program.ts';
import { shortHash } from '../../system/text/hash.ts';
import { shellQuote } from '../../system/text/plain.ts';
import type { PluginOptions } from './config.ts';
import { hookConfig } from './config.ts';

const SCRIPTS = ['prefix', 'hook', 'send', 'tools'];
const MODULE = 'hooks/register.js';
/** Cut out and not switched off, since Claude Code reads the events from the module's source. */
const NEWER_EVENTS = /^ *\/\/ #region newer events$.*?#endregion$/ms;
const HANDOFF_SKILL = 'skills/context-handoff/SKILL.md';
const STATIC_FILES = ['.claude-plugin/plugin.json', '.mcp.json', HANDOFF_SKILL, 'skills/project-continue/SKILL.md'];

export type InstalledPlugin = {
  dir: string;
  prefix: string;
  /** Writes whichever files are missing, from memory: the package may be gone by then. */
  repair(): void;
};

/**
 * Writes the plugin below `parent`, in a folder named by its content. It is not used from the package because
 * Claude Code writes into it, and it outlives the run because a session sent to the background still names it.
 */
export function installPlugin(parent: string, options: PluginOptions): InstalledPlugin {
  const files = renderFiles(options);
  const dir = join(parent, shortHash([...files].join()));
  const prefix = join(dir, 'prefix');
  function repair(): void {
    for (const [name, text] of files) {
      const path = join(dir, name);
      if (existsSync(path)) continue;
      // Other terminals may be writing the very same files.
      const temporary = `${path}.${process.pid}`;
      mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIR });
      const content = name === MODULE ? fill(text, { PREFIX: JSON.stringify(prefix) }) : text;
      // Synced, because an empty prefix after a power cut would make every command do nothing.
      writeFileSync(temporary, content, { mode: SCRIPTS.includes(name) ? 0o700 : PRIVATE_FILE, flush: true });
      renameSync(temporary, path);
    }
  }
  repair();
  return { dir, prefix, repair };
}

function renderFiles(options: PluginOptions): Map<string, string> {
  const read = (name: string): string => readFileSync(packageFile('config/plugin', name), 'utf8');
  const [curl = ''] = findPrograms('curl');
  const values = {
    NODE: shellQuote(process.execPath),
    DIST: shellQuote(packageFile('dist')),
    CURL: shellQuote(curl),
    // dash would drop exported functions and oddly named variables on their way to the command; bash rewrites SHELLOPTS.
    SHELL: existsSync('/bin/bash') && process.env.SHELLOPTS === undefined ? '/bin/bash -p' : '/bin/sh',
    DROPS_DYLD: String(process.platform === 'darwin'),
  };
  // The same skill under a second name, hidden from the model so that it is not described twice.
  const alias = read(HANDOFF_SKILL).replace(
    'name: context-handoff',
    'name: checkpoint\ndisable-model-invocation: true',
  );
  return new Map([
    // First, since without the prefix no command runs.
    ...SCRIPTS.map((name) => [name, fill(read(name), values)] as const),
    [MODULE, options.moduleReportsTools ? read(MODULE) : read(MODULE).replace(NEWER_EVENTS, '')],
    ...STATIC_FILES.map((name) => [name, read(name)] as const),
    ['skills/checkpoint/SKILL.md', alias],
    ['hooks/hooks.json', JSON.stringify(hookConfig(options), null, 2)],
  ]);
}

function fill(template: string, values: Record<string, string>): string {
  return template.replace(/__([A-Z][A-Z_]*[A-Z])__/g, (placeholder, name: string) => values[name] ?? placeholder);
}
