import { expect, it } from 'vitest';
import { bash, inOrder, openDesk, pressUntil, rowWhere, say } from '../rig/index.ts';

it('points to a waiting run, warns of a second copy, and joins by name with the new SSH agent', async () => {
  const desk = await openDesk({
    script: inOrder(bash('./dangerous'), bash('printenv SSH_AUTH_SOCK'), say('Done.')),
    settings: { permissions: { allow: ['Bash(printenv:*)'] } },
  });
  const first = desk.terminal();
  await first.start('SSH_AUTH_SOCK=/first/agent claude-safe --keep-going --name nightly "my request"');
  await first.see('Do you want to proceed?');
  const { claude, sessionId } = await desk.liveRun();
  first.shell.destroy();
  await rowWhere(desk, ({ unseen, outcome }) => unseen && outcome === 'waiting');

  const second = await desk.launch();
  await second.see(
    `needs you (Waiting for permission: Bash ./dangerous). To join it: claude-safe --resume ${sessionId.slice(0, 8)}`,
  );
  await second.quit();

  await second.start(['claude-safe', '--resume']);
  await second.see('nightly');
  await pressUntil(second, '\r', () => !second.text().includes('Resume session'));
  await second.see(`also open in another Claude Code (pid ${claude.pid})`);
  await second.quit();

  await second.start(['claude-safe', '--resume', 'nightly', 'and one more thing']);
  expect([await second.exited(), second.text()]).toEqual([1, expect.stringContaining('cannot apply the prompt')]);
  await second.start('SSH_AUTH_SOCK=/second/agent claude-safe --resume nightly');
  await second.see('Do you want to proceed?');
  await pressUntil(second, '\r', () => !second.text().includes('Do you want to proceed?'));
  await second.see('Done.');
  expect(desk.model.turns.at(-1).last).toContain('/second/agent');
  expect((await desk.liveRun()).claude).toEqual(claude);
});
