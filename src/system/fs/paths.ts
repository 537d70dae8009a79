import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, isAbsolute, join } from 'node:path';

const packageRoot = findPackageRoot(import.meta.dirname);

/** A file that ships with us, such as `config/…` or `dist/…`. */
export function packageFile(...segments: string[]): string {
  return join(packageRoot, ...segments);
}

export function stateDir(...segments: string[]): string {
  return join(xdgDir('XDG_STATE_HOME', '.local/state'), 'claude-safe', ...segments);
}

/** Holds what a running Claude Code depends on, apart from the state, which people delete to start afresh. */
export function dataDir(...segments: string[]): string {
  return join(xdgDir('XDG_DATA_HOME', '.local/share'), 'claude-safe', ...segments);
}

export function configFile(): string {
  return join(xdgDir('XDG_CONFIG_HOME', '.config'), 'claude-safe', 'config.json');
}

export function expandHome(path: string): string {
  return path === '~' || path.startsWith('~/') ? join(homedir(), path.slice(1)) : path;
}

/** The path with its links resolved, as a process sees its working folder. A path that does not exist stays as it is. */
export function realPathOf(path: string): string {
  return existsSync(path) ? realpathSync(path) : path;
}

/** Whether `path` is `dir` or lies below it. */
export function isWithin(path: string, dir: string): boolean {
  return `${path}/`.startsWith(join(dir, '/'));
}

/** The short form of a path, for people. */
export function abbreviateHome(path: string): string {
  const home = homedir();
  return path.startsWith(`${home}/`) ? `~${path.slice(home.length)}` : path;
}

// The XDG specification says to ignore a relative value, which would also let a project supply our files.
function xdgDir(variable: string, fallback: string): string {
  const value = process.env[variable];
  return value && isAbsolute(value) ? value : join(homedir(), fallback);
}

function findPackageRoot(dir: string): string {
  return existsSync(join(dir, 'package.json')) || dir === dirname(dir) ? dir : findPackageRoot(dirname(dir));
}

export function ownVersion(): string {
  return JSON.parse(readFileSync(packageFile('package.json'), 'utf8')).version;
}
