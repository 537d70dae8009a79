import { mkdirSync, readdirSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  FULL_CONTEXT,
  inOrder,
  LONG,
  openDesk,
  PROJECT_ROOT,
  safeTool,
  say,
  scratchDir,
} from '../rig/index.ts';
import { npm, npmEnv, repository } from './npm.ts';

const ROUTES = {
  async tarball(source, target) {
    symlinkSync(join(PROJECT_ROOT, 'node_modules'), join(source, 'node_modules'));
    await npm(source, 'pack', '--pack-destination', target);
    await npm(target, 'install', '--global', '--prefix', target, join(target, readdirSync(target)[0]));
    const installed = join(target, 'lib/node_modules/claude-safe');
    expect(readdirSync(installed).sort()).toEqual([
      'LICENSE',
      'README.md',
      'bin',
      'config',
      'dist',
      'docs',
      'node_modules',
      'package.json',
    ]);
    expect(readdirSync(join(installed, 'node_modules')).filter((name) => !name.startsWith('.'))).toEqual([
      'jiti',
      'node-addon-api',
      'node-pty',
    ]);
    expect(readdirSync(join(installed, 'dist/bundled')).sort()).toEqual(['package-lock.json', 'package.json']);
    return join(target, 'bin/claude-safe');
  },
  async 'git, globally'(source, target) {
    await npm(target, 'install', '--global', '--install-links', '--prefix', target, `git+file://${source}`);
    return join(target, 'bin/claude-safe');
  },
  async 'git, into a project'(source, target) {
    await npm(target, 'install', '--prefix', target, `git+file://${source}`);
    return join(target, 'node_modules/.bin/claude-safe');
  },
  async 'git, with npx'(source, target) {
    const cache = join(target, 'cache');
    mkdirSync(cache);
    const { stdout } = await execa(
      'npx',
      ['--yes', '--cache', cache, '--package', `git+file://${source}`, '--call', 'command -v claude-safe'],
      { cwd: target, env: npmEnv, extendEnv: false },
    );
    return stdout;
  },
  async 'a tarball, with ignore-scripts'(source, target) {
    await npm(source, 'ci', '--ignore-scripts');
    await execa('npm', ['run', 'build', '--ignore-scripts'], { cwd: source, env: npmEnv, extendEnv: false });
    const { stdout: tarball } = await npm(source, 'pack', '--silent', '--ignore-scripts');
    await npm(source, 'install', '--global', '--ignore-scripts', '--prefix', target, `./${tarball}`);
    return join(target, 'bin/claude-safe');
  },
};

/** `npm run test:installs` tries them all. */
const [first, ...others] = Object.keys(ROUTES).slice(0, process.env.ALL_ROUTES ? undefined : 2);

const TITLE = 'does the main job once installed from %s';
it.each([first])(TITLE, { timeout: 400_000 }, installAndWork);
it.each(others)(TITLE, { timeout: 400_000, ...LONG }, installAndWork);

async function installAndWork(route) {
  const source = await repository();
  const program = await ROUTES[route](source, scratchDir());
  rmSync(source, { recursive: true });

  const desk = await openDesk({
    script: inOrder(background('sleep 600'), safeTool('task_list'), bash('true', FULL_CONTEXT), say('All finished.')),
  });
  desk.write(join(desk.home, '.claude/hooks/post-context-compact.ts'), 'export default (): string => "from my hook";');
  rmSync(join(desk.bin, 'claude-safe'));
  symlinkSync(program, join(desk.bin, 'claude-safe'));
  const terminal = await desk.launchWithTools();
  await terminal.enter('my request');
  await terminal.see('All finished.');
  expect(await terminal.quit()).toBe(0);

  const [task] = await desk.json('tasks', 'list');
  expect(task).toMatchObject({ status: 'running', kept: true });
  expect(desk.model.turns[2].last).toContain(`${task.id} [running`);
  expect(briefIn(await desk.model.afterCompaction())).toMatch(new RegExp(`my request.*${task.id}.*from my hook`, 's'));
  expect((await desk.json('snapshots'))[0].reason).toBe('pre-compact');
}
