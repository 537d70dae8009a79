import { existsSync, mkdirSync, mkdtempSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PRIVATE_DIR, PRIVATE_FILE } from '../../system/fs/durable.ts';
import { packageFile } from '../../system/fs/paths.ts';
import { findPrograms } from '../../system/process/find-program.ts';
import { shortHash } from '../../system/text/hash.ts';
import { shellQuote } from '../../system/text/plain.ts';
import { hookConfig } from './config.ts';

const SCRIPTS = ['hook', 'send', 'prefix', 'tools'];
const MODULE = 'hooks/register.js';
const HANDOFF_SKILL = 'skills/context-handoff/SKILL.md';
const STATIC_FILES = ['.claude-plugin/plugin.json', '.mcp.json', HANDOFF_SKILL, 'skills/project-continue/SKILL.md'];

export type PluginOptions = { version: string | undefined; moduleReportsTools: boolean };

/**
 * Writes the plugin below `parent`, in a folder named by its content. It is not used from the package because
 * Claude Code writes into it, and it outlives the run because a session sent to the background still names it.
 */
export function installPlugin(parent: string, options: PluginOptions): string {
  const files = renderFiles(options);
  const dir = join(parent, shortHash([...files].join()));
  if (existsSync(join(dir, 'prefix'))) return dir;
  mkdirSync(parent, { recursive: true, mode: PRIVATE_DIR });
  const staging = mkdtempSync(join(parent, 'staging-'));
  try {
    for (const [name, text] of files) {
      mkdirSync(dirname(join(staging, name)), { recursive: true, mode: PRIVATE_DIR });
      const content = name === MODULE ? fill(text, { PREFIX: JSON.stringify(prefixPath(dir)) }) : text;
      // Synced, because an empty prefix after a power cut would make every command do nothing.
      writeFileSync(join(staging, name), content, { mode: SCRIPTS.includes(name) ? 0o700 : PRIVATE_FILE, flush: true });
    }
    if (!existsSync(join(dir, 'prefix'))) rmSync(dir, { recursive: true, force: true });
    renameSync(staging, dir);
  } catch (error) {
    rmSync(staging, { recursive: true, force: true });
    // Another terminal may have been first.
    if (!existsSync(join(dir, 'prefix'))) throw error;
  }
  return dir;
}

export function prefixPath(pluginDir: string): string {
  return join(pluginDir, 'prefix');
}

function renderFiles({ version, moduleReportsTools }: PluginOptions): Map<string, string> {
  const read = (name: string): string => readFileSync(packageFile('config/plugin', name), 'utf8');
  const [curl = ''] = findPrograms('curl');
  const values = {
    NODE: shellQuote(process.execPath),
    DIST: shellQuote(packageFile('dist')),
    CURL: shellQuote(curl),
    // dash would drop exported functions and oddly named variables on their way to the command; bash rewrites SHELLOPTS.
    SHELL: existsSync('/bin/bash') && process.env.SHELLOPTS === undefined ? '/bin/bash -p' : '/bin/sh',
    REPORTS_TOOLS: String(moduleReportsTools),
  };
  // The same skill under a second name, hidden from the model so that it is not described twice.
  const alias = read(HANDOFF_SKILL).replace(
    'name: context-handoff',
    'name: checkpoint\ndisable-model-invocation: true',
  );
  return new Map([
    ...STATIC_FILES.map((name) => [name, read(name)] as const),
    ...[...SCRIPTS, MODULE].map((name) => [name, fill(read(name), values)] as const),
    ['skills/checkpoint/SKILL.md', alias],
    ['hooks/hooks.json', JSON.stringify(hookConfig(version, moduleReportsTools), null, 2)],
  ]);
}

function fill(template: string, values: Record<string, string>): string {
  return template.replace(/__([A-Z][A-Z_]*[A-Z])__/g, (placeholder, name: string) => values[name] ?? placeholder);
}
