import { mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { inOrder, openDesk, PROJECT_ROOT, pressUntil, readText, say, scratchDir, WIDE } from '../rig/index.ts';
import { npmEnv, repository } from './npm.ts';

/** Each command once, in the order in which a reader meets them. */
const COMMANDS = new Set(
  [...readText(join(PROJECT_ROOT, 'README.md')).matchAll(/```sh\n(.*?)\n```/gs)]
    .flatMap(([, block]) => block.split('\n'))
    .flatMap((line) => line.replace(/ +#.*/, '').split(' && ')),
);

it('runs every command of the README in a fresh clone', { timeout: 600_000, ...WIDE }, async () => {
  const [clone, prefix] = [await repository(), scratchDir()];
  const desk = await openDesk({ script: inOrder(say('Hello.')) });
  rmSync(join(desk.bin, 'claude-safe'));
  symlinkSync(join(prefix, 'bin/claude-safe'), join(desk.bin, 'claude-safe'));
  rmSync(join(desk.bin, 'npm'));
  symlinkSync(join(dirname(process.execPath), 'npm'), join(desk.bin, 'npm'));

  const printed = [];
  for (const command of COMMANDS) {
    if (/^npm (ci|run build|install)/.test(command)) {
      const env = { ...npmEnv, npm_config_prefix: prefix, npm_config_prefer_offline: 'true' };
      await execa('sh', ['-c', command], { cwd: clone, env, extendEnv: false });
    } else if (command === 'npm test') {
      // It cannot run inside itself, so CI does that.
      expect(readText(join(PROJECT_ROOT, '.ci/run'))).toMatch(/^npm test$/m);
    } else if (command === 'npm start') {
      const terminal = desk.terminal();
      await terminal.start(`cd ${clone} && ${command}`);
      await terminal.see('Yes, I trust this folder');
      await pressUntil(terminal, '\r', () => /exited=\d/.test(terminal.screen()));
    } else {
      // The demo would fetch the pinned Claude Code, which a desk has no registry for.
      if (command === 'npm run demo') linkPinnedReleases(clone);
      const { exitCode, stdout, stderr } = await desk.run(['bash', '-c', command], { cwd: clone });
      expect({ command, exitCode }, stdout + stderr).toEqual({ command, exitCode: 0 });
      printed.push(stdout);
    }
  }
  expect(printed.join('\n')).toMatch(/ok +hooks.*The dev server is still running/s);

  const terminal = desk.terminal();
  await terminal.start('. ~/.bashrc');
  await terminal.launch('claude hi');
  await terminal.see('Hello.');
  await terminal.quit();
  expect((await desk.json('status')).health).toBe('ok');
});

function linkPinnedReleases(clone) {
  const cache = 'node_modules/.cache/claude-code';
  mkdirSync(dirname(join(clone, cache)), { recursive: true });
  symlinkSync(join(PROJECT_ROOT, cache), join(clone, cache));
}
