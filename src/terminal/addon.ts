// We call node-pty's addon ourselves, since its JavaScript takes longer to load than all the rest of the launcher.
// The package is pinned, and test/terminal guards what we rely on.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';

const BUILT_HERE = 'build/Release';

export type Addon = {
  fork(
    file: string,
    args: string[],
    env: string[],
    cwd: string,
    columns: number,
    rows: number,
    uid: number,
    gid: number,
    isUtf8: boolean,
    spawnHelper: string,
    onExit: (code: number, signal: number) => void,
  ): { pid: number; fd: number };
  resize(fd: number, columns: number, rows: number, pixelsWide: number, pixelsHigh: number): void;
};

let loaded: { addon: Addon; spawnHelper: string } | undefined;

/** Loaded only when needed, so that an addon that is missing or broken costs the pty and nothing else. */
export function loadAddon(): { addon: Addon; spawnHelper: string } {
  if (loaded) return loaded;
  if (wouldAddonCrash())
    throw new SafeError('NO_PTY', 'node-pty is not built for this system, which uses musl.', {
      hint: 'To build it, install claude-safe again with a compiler and npm_config_build_from_source=true.',
    });
  const dir = addonDir();
  const holder = { exports: {} as Addon };
  process.dlopen(holder, join(dir, 'pty.node'));
  loaded = { addon: holder.exports, spawnHelper: join(dir, 'spawn-helper') };
  return loaded;
}

/** The prebuilt addon is for glibc. On musl, as in Alpine, it loads and then crashes the whole process. */
export function wouldAddonCrash(): boolean {
  const usesMusl = ifExistsSync(() => readFileSync('/proc/self/maps', 'latin1'))?.includes('/ld-musl-') ?? false;
  return usesMusl && !addonDir().endsWith(BUILT_HERE);
}

function addonDir(): string {
  const root = nodePtyAbove(packageFile());
  const builtHere = join(root, BUILT_HERE);
  return existsSync(join(builtHere, 'pty.node'))
    ? builtHere
    : join(root, `prebuilds/${process.platform}-${process.arch}`);
}

function nodePtyAbove(dir: string): string {
  const path = join(dir, 'node_modules/node-pty');
  if (existsSync(path)) return path;
  if (dir !== dirname(dir)) return nodePtyAbove(dirname(dir));
  throw new SafeError('NO_PTY', 'The package node-pty is missing.', { hint: 'Install claude-safe again.' });
}
