import { readdirSync } from 'node:fs';
import { expect, it } from 'vitest';
import { fakeClaude } from '../rig/fake-child.ts';
import { madeUpSession, openDesk } from '../rig/index.ts';

it('does not take for the session the file with no message that old versions write on a resume', async () => {
  const desk = await openDesk();
  const [real, phantom] = [1, 2].map(() => madeUpSession({ home: desk.home, cwd: desk.project }));
  const writes = [
    [real.path, real.talk.user('go on')],
    [phantom.path, '{"type":"file-history-snapshot"}\n'],
  ];
  const claude = fakeClaude(
    desk,
    `for (const [n, [path, line]] of ${JSON.stringify(writes)}.entries()) {
      fs.writeFileSync(path, line);
      fs.utimesSync(path, new Date(), new Date(Date.now() + n * 1000));
    }`,
  );
  await desk.safe(claude, '--continue', '-p', 'go on');
  expect(readdirSync(desk.backups).filter((name) => !name.startsWith('.'))).toEqual([real.id]);
});
