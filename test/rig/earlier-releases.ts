// Releases of claude-safe as a test installs them: the earlier ones from this repository's history, and the present one.
import { spawnSync } from 'node:child_process';
import { cpSync, existsSync, mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { basename, join } from 'node:path';
import { execa } from 'execa';
import { build } from 'rolldown';
import { PROJECT_ROOT } from './pinned.ts';

export const FIRST_RELEASE = 'ac96dc0';
export const LAST_RELEASE = '3ac28fd';

const GIT = ['-c', 'safe.directory=*', '-C', PROJECT_ROOT];

/** False in a shallow clone. */
export const hasHistory = spawnSync('git', [...GIT, 'cat-file', '-e', FIRST_RELEASE]).status === 0;

/** Replaces the desk's claude-safe in place, as npm does. With no `commit` it installs the present build. */
export async function install(desk, commit = undefined) {
  const dir = join(desk.root, 'installed');
  rmSync(dir, { recursive: true, force: true });
  mkdirSync(dir);
  symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(dir, 'node_modules'));
  for (const name of commit ? [] : ['bin', 'config', 'dist', 'package.json'])
    cpSync(join(PROJECT_ROOT, name), join(dir, name), { recursive: true });
  if (commit) {
    await execa('git', [...GIT, 'archive', commit], { encoding: 'buffer' }).pipe('tar', ['-xf', '-', '-C', dir]);
    await (existsSync(join(dir, 'build.js')) ? execa('node', ['build.js'], { cwd: dir }) : buildFirstRelease(dir));
  }
  rmSync(join(desk.bin, 'claude-safe'));
  symlinkSync(join(dir, 'bin/claude-safe.js'), join(desk.bin, 'claude-safe'));
  return dir;
}

/** That release was bundled by esbuild, which is no longer a dependency. This gives the same programs. */
async function buildFirstRelease(cwd) {
  const programs = readdirSync(join(cwd, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.entry.ts'))
    .map((file) => [basename(file, '.entry.ts'), `src/${file}`]);
  const shared = { cwd, platform: 'node', external: ['node-pty', 'jiti'], resolve: { mainFields: ['module', 'main'] } };
  const dir = join(cwd, 'dist');
  await build({ ...shared, input: Object.fromEntries(programs), output: { dir, format: 'esm' } });
  await build({
    ...shared,
    input: 'src/cli/main.ts',
    output: { dir, format: 'cjs', entryFileNames: '[name].cjs', chunkFileNames: '[name]-[hash].cjs' },
  });
}
