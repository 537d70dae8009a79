// `npm run demo:export -- FILE` draws the README's picture of an HTML export, from a scripted run. It needs Chromium.
import { join } from 'node:path';
import { chromium } from 'playwright-core';
import { findPrograms } from '../../src/system/process/find-program.ts';
import { createDesk } from '../rig/desk.ts';
import { bash, call, inOrder, refuse, say, subagent, together } from '../rig/model.ts';
import { CURRENT, fetchPinned } from '../rig/pinned.ts';

await fetchPinned(CURRENT);
const desk = await createDesk({ settings: { permissions: { allow: ['Bash', 'Edit'] } } });
try {
  const file_path = desk.write(
    join(desk.project, 'limit.ts'),
    'export const perMinute = 60;\nexport const burst = 1;\n',
  );
  const stretch = (top) =>
    [0.1, 0.25, 0.4, 0.55, 0.7, 1].map((share) =>
      bash('sleep 0.2; grep -c export limit.ts', { tokens: Math.round(share * top) }),
    );
  const main = inOrder(
    together(say('I will find the **callers** first, and then change the limit.'), call('Read', { file_path })),
    (turn) => subagent(turn, 'Find the callers', 'Find them.', { run_in_background: false }),
    call('Edit', { file_path, old_string: 'export const burst = 1;', new_string: 'export const burst = 20;' }),
    bash('echo "2 tests failed"; exit 1'),
    ...stretch(470_000),
    ...stretch(470_000),
    ...stretch(250_000).slice(0, 3),
    () => desk.crash().then(() => say('')),
    ...stretch(250_000).slice(3),
    { ...together(say('The burst is 20, and two tests are left to mend.'), bash('true')), tokens: 260_000 },
    refuse('Your credit balance is too low'),
  );
  desk.model.script = (turn) =>
    JSON.stringify(turn.body.messages[0]).includes('Find them.') ? say('Three callers.') : main(turn);
  await desk.safe('--keep-going', '-p', 'Let the rate limiter allow short bursts');
  console.log((await desk.safe('show')).stdout);
  const browser = await chromium.launch({
    executablePath: [...findPrograms('chromium')][0],
    env: desk.env,
    args: ['--no-sandbox'],
  });
  const [width, colorScheme] = [Number(process.env.WIDTH ?? 900), process.env.DARK ? 'dark' : 'light'];
  const page = await browser.newPage({ colorScheme, viewport: { width, height: 1130 } });
  await page.goto(`file://${(await desk.json('export', '--format=html')).path}`);
  await page.locator('summary', { hasText: 'Edit' }).click();
  await page.evaluate((root) => {
    document.body.innerHTML = document.body.innerHTML.replaceAll(root, '~');
    for (const list of document.querySelectorAll('header > details')) list.removeAttribute('open');
    scrollTo(0, 0);
  }, desk.root);
  await page.screenshot({ path: process.argv[2] });
  await browser.close();
} finally {
  await desk.close();
}
