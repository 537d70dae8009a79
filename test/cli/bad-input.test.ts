import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { madeUpSession, openDesk } from '../rig/index.ts';

function expectOneLine(result, exitCode, pattern) {
  expect(result).toMatchObject({ exitCode, stdout: '' });
  expect(result.stderr.split('\n')).toEqual([expect.stringMatching(pattern)]);
}

it('names the cause and the cure in one line, before anything starts', async () => {
  const desk = await openDesk();
  expectOneLine(await desk.safe('--backup-dir'), 2, /--backup-dir needs a value\. For example/);
  expectOneLine(
    await desk.safe('--backup-dir', desk.write(join(desk.root, 'file'), '')),
    1,
    /Cannot keep backups in .*file\. It is a file\..*--backup-dir/,
  );
  expectOneLine(await desk.safe('--claude-path', './nothing'), 1, /not a program that can be run/);
  expectOneLine(
    await desk.safe('snapshots', '--frobnicate'),
    2,
    /Unknown argument: frobnicate\. See: claude-safe snapshots --help/,
  );
  expectOneLine(await desk.safe('files', 'restore'), 2, /An argument is missing .*See: claude-safe files --help/);
  expectOneLine(await desk.safe('export', '--format', 'pdf'), 2, /format cannot be "pdf"\. Choose from "md", "html"\./);
  expectOneLine(await desk.safe('tasks', 'stop'), 2, /Give either the ids of some commands/);
  expectOneLine(await desk.safe('prune', '--older-than', 'soon'), 2, /not an age/);
  expectOneLine(await desk.safe('status'), 1, /No session has run in/);
  const config = desk.write(join(desk.home, '.config/claude-safe/config.json'), '{\n"tee": tru }');
  expectOneLine(await desk.safe(), 1, /config.json is not valid JSON: .* on line 2/);
  rmSync(config);
  rmSync(join(desk.bin, 'claude'));
  expectOneLine(
    await desk.run(['claude-safe'], { env: { PATH: desk.bin } }),
    1,
    /no "claude" on PATH\. Install Claude Code/,
  );
});

it('lists the candidates for an unknown or ambiguous session', async () => {
  const desk = await openDesk();
  const ids = ['abc11111', 'abc22222'].map((start) => `${start}-0000-4000-8000-000000000000`);
  for (const id of ids) madeUpSession({ home: desk.home, id }).append('{}\n');
  for (const [prefix, message] of [
    ['abc', 'Several sessions'],
    ['fff', 'No session starts'],
  ]) {
    const { stderr, exitCode } = await desk.safe('backup', prefix);
    expect(exitCode).toBe(1);
    for (const text of [message, ...ids]) expect(stderr).toContain(text);
  }
  expect(await desk.json('backup', 'abc2')).toMatchObject([{ sessionId: ids[1] }]);
});
