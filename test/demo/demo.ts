// `npm run demo [-- --picture FILE]`: the main job on real Claude Code, with the scripted model, in a scratch home.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { parseArgs } from 'node:util';
import { createDesk, filesUnder } from '../rig/desk.ts';
import { background, bash, briefIn, FULL_CONTEXT, inOrder, say } from '../rig/model.ts';
import { CURRENT, fetchPinned } from '../rig/pinned.ts';
import { drawMoment } from './picture.ts';

const REQUEST = 'Start the dev server, then find out why the checkout test fails';
const LAST_WORDS = 'Next I will look at the checkout test.';
const READING_MS = 1500;

const { picture } = parseArgs({ options: { picture: { type: 'string' } } }).values;
const show = (title, text) => console.log(`\n── ${title}\n${text}`);

await fetchPinned(CURRENT);
const script = inOrder(
  background('echo "listening on 3000"; sleep 600', 'the dev server'),
  bash('echo "a long log"', FULL_CONTEXT),
  // The scripted model can only know the id from the brief.
  (turn) => say(`The dev server is still running as ${/^- (\w+) \[running/m.exec(briefIn(turn))[1]}. ${LAST_WORDS}`),
);
const desk = await createDesk({ script, projectName: 'home/shop' });
process.once('SIGINT', () => desk.close().then(() => process.exit(130)));
try {
  const terminal = desk.terminal({ cols: 110, rows: 24 });
  console.log(
    'Running Claude Code under claude-safe. The model is scripted, and reports a full context after two calls.',
  );
  await terminal.launch(['claude-safe', '--auto-backup-tasks', '--backup-dir=./results']);
  await terminal.enter(REQUEST);
  await terminal.see(LAST_WORDS);
  await sleep(READING_MS);
  show('The screen, after an automatic compaction', terminal.screen());
  show('What the model was told after it', briefIn(await desk.model.afterCompaction()).trim());
  await terminal.quit();
  show('On /exit', /claude-safe: 1 background.*(?=\nexited)/s.exec(terminal.screen())[0]);
  for (const args of [
    ['tasks', 'list'],
    ['snapshots'],
    ['restore', '--snapshot', '1', '--to', 'before.jsonl'],
    ['tasks', 'stop', '--all'],
  ]) {
    show(`claude-safe ${args.join(' ')}`, (await desk.safe(...args)).stdout);
  }
  const files = filesUnder(join(desk.project, 'results'));
  show(
    'Files',
    files
      .map((file) => file.replace(desk.project, '.'))
      .sort()
      .join('\n'),
  );
  if (picture)
    writeFileSync(
      picture,
      await drawMoment(
        files.find((file) => file.endsWith('.cast')),
        LAST_WORDS,
      ),
    );
} finally {
  await desk.close();
}
