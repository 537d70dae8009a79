// npm, and a copy of the project for it to work in.
import { cpSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { inject } from 'vitest';
import { PROJECT_ROOT, scratchDir } from '../rig/index.ts';

// npm alone gets the real home, for its registry and its cache. What it installs runs on a desk.
export const npmEnv = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^npm_(?!config_(registry|userconfig|cache)$)/.test(name)),
  ),
  HOME: inject('realHome'),
};
export const npm = (cwd, ...args) =>
  execa('npm', [...args, '--no-audit', '--no-fund', '--prefer-offline'], { cwd, env: npmEnv, extendEnv: false });

/** The working tree as a repository of its own, since packing rebuilds dist/, which other tests are using. */
export async function repository() {
  const dir = scratchDir();
  const { stdout } = await execa(
    'git',
    ['-c', 'safe.directory=*', 'ls-files', '--cached', '--others', '--exclude-standard'],
    { cwd: PROJECT_ROOT },
  );
  for (const file of stdout.split('\n')) cpSync(join(PROJECT_ROOT, file), join(dir, file));
  await execa(
    'sh',
    ['-c', 'git init -q && git add -A && git -c user.name=t -c user.email=t@example.com commit -qm all'],
    { cwd: dir },
  );
  return dir;
}
