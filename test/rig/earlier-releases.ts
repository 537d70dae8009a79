// Releases of claude-safe as a test installs them: the earlier ones from this repository's history, and the present one.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { PROJECT_ROOT } from './pinned.ts';

export const FIRST_RELEASE = 'ac96dc0';
export const LAST_RELEASE = '3ac28fd';

const GIT = ['-c', 'safe.directory=*', '-C', PROJECT_ROOT];

const folderOf = (commit) => join(PROJECT_ROOT, 'node_modules/.cache/releases', commit);

/** False in a shallow clone. */
export const hasHistory = spawnSync('git', [...GIT, 'cat-file', '-e', FIRST_RELEASE]).status === 0;

/** Replaces the desk's claude-safe in place, as npm does, with what `buildRelease` made or else the present build. */
export async function install(desk, commit = undefined) {
  const source = commit ? folderOf(commit) : PROJECT_ROOT;
  const dir = join(desk.root, 'installed');
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir);
  symlinkSync(join(source, 'node_modules'), join(dir, 'node_modules'));
  for (const name of ['bin', 'config', 'dist', 'package.json'])
    cpSync(join(source, name), join(dir, name), { recursive: true });
  rmSync(join(desk.bin, 'claude-safe'));
  symlinkSync(join(dir, 'bin/claude-safe.js'), join(desk.bin, 'claude-safe'));
  return dir;
}

/** Builds a release from its own lockfile, once. `env` is for npm. */
export async function buildRelease(commit, env = process.env) {
  const dir = folderOf(commit);
  if (existsSync(dir)) return;
  const staging = `${dir}.new`;
  rmSync(staging, { recursive: true, force: true });
  mkdirSync(staging, { recursive: true });
  await execa('git', [...GIT, 'archive', commit], { encoding: 'buffer' }).pipe('tar', ['-xf', '-', '-C', staging]);
  await execa('npm', ['ci', '--no-audit', '--no-fund', '--prefer-offline'], { cwd: staging, env, extendEnv: false });
  renameSync(staging, dir);
}
