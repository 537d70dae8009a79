import { once } from 'node:events';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { expect, it, onTestFinished } from 'vitest';
import { openDesk, PROJECT_ROOT, readText } from '../rig/index.ts';

it("posts to a webhook with the manual's recipe, and says why when that fails", async () => {
  const desk = await openDesk();
  expect(await desk.safe('try-hook')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('~/.claude/hooks/run-needs-you.ts'),
  });

  const posts = [];
  const webhook = createServer(async (request, response) => {
    posts.push(await json(request));
    response.writeHead(posts.length === 1 ? 200 : 403).end();
  }).listen(0, '127.0.0.1');
  onTestFinished(() => void webhook.close());
  await once(webhook, 'listening');
  const [, recipe] = /```ts\n(.*?)```/s.exec(readText(join(PROJECT_ROOT, 'docs/keep-going.md')));
  const [address] = /https:[^']+/.exec(recipe);
  desk.write(
    join(desk.home, '.claude/hooks/run-needs-you.ts'),
    recipe.replace(address, `http://127.0.0.1:${webhook.address().port}/`),
  );

  expect(await desk.json('try-hook', 'dialog')).toMatchObject({ payload: { reason: 'dialog', outcome: 'waiting' } });
  expect(posts).toEqual([{ text: 'claude-safe try-hook (waiting): This is a test of your hook.' }]);
  expect(await desk.safe('try-hook')).toMatchObject({ exitCode: 1, stderr: expect.stringContaining('answered 403') });
});
