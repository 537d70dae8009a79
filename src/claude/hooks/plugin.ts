import { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { PRIVATE_DIR, PRIVATE_FILE } from '../../system/fs/durable.ts';
import { packageFile } from '../../system/fs/paths.ts';
import { findPrograms } from '../../system/process/find-program.ts';
import { quickHash } from '../../system/text/hash.ts';
import { shellQuote } from '../../system/text/plain.ts';
import { OUR_PREFIXES, withoutOurPrefix } from '../cli/environment.ts';
import { versionHas } from '../versions.ts';
import type { PluginOptions } from './config.ts';
import { hookConfig } from './config.ts';
import { fill, findInstallFunction, readTemplate } from './templates.ts';

const SCRIPTS = ['prefix', 'hook', 'send', 'tools', 'locate'];
/** What a supervisor that the plugin starts must know of the launch. It also keeps two launches' plugins apart. */
export const LAUNCH_FILE = 'launch.json';
export const MANIFEST_DIR = '.claude-plugin';
const MANIFEST = `${MANIFEST_DIR}/plugin.json`;
const HOOKS_FILE = 'hooks/hooks.json';
const MODULE = 'hooks/register.js';
const HANDOFF_SKILL = 'skills/context-handoff/SKILL.md';
const STATIC_FILES = [MANIFEST, '.mcp.json', HANDOFF_SKILL, 'skills/project-continue/SKILL.md'];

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
  return keepInPlace(join(parent, quickHash([...files].join())), files);
}

/** Writes a plugin that does nothing but carry a launch's facts to the sessions that come of it. Returns its folder. */
export function installFlagsPlugin(parent: string, launch: object): string {
  const manifest = { name: 'safe-flags', description: 'The flags that claude-safe was started with.' };
  const files = new Map([
    [LAUNCH_FILE, JSON.stringify(launch)],
    [MANIFEST, JSON.stringify(manifest)],
  ]);
  return keepInPlace(join(parent, quickHash([...files].join())), files).dir;
}

/** An installed plugin, which can then be put back as it is now. */
export function rememberPlugin(dir: string): InstalledPlugin {
  const names = [...SCRIPTS, MODULE, LAUNCH_FILE, HOOKS_FILE, ...STATIC_FILES].filter((name) =>
    existsSync(join(dir, name)),
  );
  return keepInPlace(dir, new Map(names.map((name) => [name, readFileSync(join(dir, name), 'utf8')])));
}

function keepInPlace(dir: string, files: Map<string, string>): InstalledPlugin {
  const prefix = join(dir, 'prefix');
  function repair(): void {
    for (const [name, text] of files) {
      const path = join(dir, name);
      if (existsSync(path)) continue;
      // Other terminals may be writing the very same files.
      const temporary = `${path}.${process.pid}`;
      mkdirSync(dirname(path), { recursive: true, mode: PRIVATE_DIR });
      const content = name === MODULE ? fill(text, { LOCATE: JSON.stringify(join(dir, 'locate')) }) : text;
      // Synced, because an empty prefix after a power cut would make every command do nothing.
      writeFileSync(temporary, content, { mode: SCRIPTS.includes(name) ? 0o700 : PRIVATE_FILE, flush: true });
      renameSync(temporary, path);
    }
  }
  repair();
  return { dir, prefix, repair };
}

function renderFiles(options: PluginOptions): Map<string, string> {
  const builtModule = packageFile('dist', options.moduleReportsTools ? 'module.js' : 'module-basic.js');
  const [curl = ''] = options.programs ? [options.programs.curl] : findPrograms('curl');
  const node = options.programs?.node ?? process.execPath;
  // dash would drop exported functions and oddly named variables on their way to the command; bash rewrites SHELLOPTS.
  const hasBash = existsSync('/bin/bash') && process.env.SHELLOPTS === undefined;
  const values = {
    FIND_INSTALL: findInstallFunction(node),
    // The shared copy's prefix is never run, and that copy must be the same from whichever shell it is written.
    USER_PREFIX: shellQuote((!options.isShared && withoutOurPrefix(process.env).CLAUDE_CODE_SHELL_PREFIX) || ''),
    CURL: shellQuote(curl),
    SHELL: hasBash ? '/bin/bash -p' : '/bin/sh',
    IS_FOREIGN: readTemplate('is-foreign.sh').trim(),
    IS_SHARED: String(options.isShared === true),
    FOLLOWS: String(options.launch !== undefined),
    OUR_PREFIXES: String(OUR_PREFIXES),
    ADDS_BACKSLASHES: String(options.version !== undefined && !versionHas(options.version, 'prefixGetsExactScript')),
    DROPS_DYLD: String(process.platform === 'darwin'),
  };
  // The same skill under a second name, hidden from the model so that it is not described twice.
  const alias = readTemplate(HANDOFF_SKILL).replace(
    'name: context-handoff',
    'name: checkpoint\ndisable-model-invocation: true',
  );
  return new Map([
    // First, since without the prefix no command runs.
    ...SCRIPTS.map((name) => [name, fill(readTemplate(name), values)] as const),
    [MODULE, fill(readFileSync(builtModule, 'utf8'), values)],
    [LAUNCH_FILE, JSON.stringify(options.launch ?? null)],
    ...STATIC_FILES.map((name) => [name, readTemplate(name)] as const),
    ['skills/checkpoint/SKILL.md', alias],
    [HOOKS_FILE, JSON.stringify(hookConfig(options), null, 2)],
  ]);
}
