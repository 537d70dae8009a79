// The brief must be true at the moment that it is read.
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { saveCheckpoint } from '../../src/handoff/checkpoint.ts';
import { briefOf } from '../../src/handoff/saved-brief.ts';
import { withWholeId } from '../../src/launch/resume-target.ts';
import { recall, recallAt } from '../../src/mcp/recall.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { madeUpSession, openDesk, scratchDir, toLine, withFields } from '../rig/index.ts';

const brief = ({ folder, cwd }) => briefOf(folder, { settings: { markers: [] }, cwd, limit: 9500 });
const inSeconds = (seconds) => new Date(Date.now() + seconds * 1000).toISOString();
const at = (seconds, line) => withFields(line, { timestamp: inSeconds(seconds) });
const git = (cwd, script, seconds) =>
  execa('sh', ['-ec', script.replaceAll('git ', 'git -c user.name=t -c user.email=t@example.com ')], {
    cwd,
    env: { GIT_COMMITTER_DATE: inSeconds(seconds) },
  });

function session(lines, options) {
  const made = madeUpSession(options);
  made.append(...lines(made.talk));
  return made;
}

it('puts what happened since a checkpoint before it, with the commits made here and their files', async () => {
  const cwd = scratchDir();
  await git(cwd, 'git init -qb main; git commit -q --allow-empty -m "Before the session"', -100);
  const made = session((talk) => [at(-50, talk.user('fix the cart'))], { cwd });
  const { talk, append, folder } = made;
  await saveCheckpoint(folder, { input: { task: 'Cart', nextAction: 'Edit cart.js' } }, emptyDigest());
  expect(await brief(made)).toContain('\n\n## Checkpoint\nNext action: Edit cart.js\n');

  append(at(5, talk.call('1', 'Bash', { command: 'sed -i s/a/b/ cart.js' })));
  expect(await brief(made)).toMatch(/## Since the checkpoint.*sed -i.*## Checkpoint \(stale/s);
  append(at(6, talk.result('2', 'ok', { filePath: join(cwd, 'cart.js'), structuredPatch: [] })));
  await git(cwd, 'touch cart.js "a b.js"; git add .; git commit -qm "Fix the cart"', 7);
  await git(
    cwd,
    'git clone -q . ../other; (cd ../other; git commit -q --allow-empty -m Theirs); git pull -q ../other main',
    8,
  );
  const text = await brief(made);
  expect(text).toMatch(
    /\n\n## Since the checkpoint[^#]*changed: cart\.js\n- 1 commit: \w+ Fix the cart\n[^#]*## Checkpoint \(stale[^#]*may be done[^#]*Edit cart\.js/,
  );
  expect(text).toMatch(/## Commits.*\n- \w+ Fix the cart \(a b\.js, cart\.js\)\n\n/);
  expect(text).not.toMatch(/Next action: |Theirs|Before the session/);
});

it('marks a next action stale in show and status once work has gone on', async () => {
  const desk = await openDesk();
  const { talk, append, folder, path } = session((talk) => [at(-50, talk.user('go'))], {
    home: desk.home,
    cwd: desk.project,
  });
  await backUp(folder, path);
  await saveCheckpoint(folder, { input: { task: 'Cart', nextAction: 'Edit cart.js' } }, emptyDigest());
  const lines = () =>
    Promise.all(['show', 'status'].map(async (name) => /.*Edit cart\.js/.exec((await desk.safe(name)).stdout)[0]));
  expect((await lines()).join()).not.toContain('stale');
  append(at(5, talk.call('1', 'Bash', { command: 'git commit -am cart' })));
  expect(await lines()).toEqual([expect.stringContaining('stale'), expect.stringContaining('stale')]);
});

it('gives a short answer with its question, long after the reply itself has aged out', async () => {
  const text = await brief(
    session((talk) => [
      talk.user('tidy up'),
      talk.reply('I looked around.\n\nShall I drop the old table?'),
      talk.user('yes'),
      talk.reply('Two ways:\n\n1. Rename it\n2. Copy it'),
      talk.user('2'),
      talk.reply('Copied. Shall I push?'),
      talk.user('yes'),
      talk.reply('Pushed.'),
      talk.user('use tabs'),
      ...Array.from({ length: 30 }, () => talk.reply('Working.')),
    ]),
  );
  expect(text).toContain(`- yes (in answer to the agent's "Shall I drop the old table?")
- 2 (in answer to the agent's "Two ways: 1. Rename it 2. Copy it")
- yes (in answer to the agent's "Copied. Shall I push?")
<request>\nuse tabs\n</request>\n`);
});

it('names a file that holds each pasted image, and none for an image that a tool returned', async () => {
  const image = (text) => ({ type: 'image', source: { media_type: 'image/png', data: btoa(text) } });
  const text = await brief(
    session((talk) => [
      talk.user([{ type: 'text', text: 'like this' }, image('one')]),
      talk.result('1', [image('tool')]),
      talk.user([image('two')]),
    ]),
  );
  expect(text).toContain('- like this (with 1 pasted image: /');
  expect([...text.matchAll(/image: (.*\.png)\)/g)].map(([, path]) => readFileSync(path, 'utf8'))).toEqual([
    'one',
    'two',
  ]);
});

it('leaves out a last reply from before the previous compaction', async () => {
  const made = session((talk) => [
    talk.user('go'),
    talk.reply('I will start.'),
    talk.boundary({ logicalParentUuid: 'x' }),
  ]);
  expect(await brief(made)).toContain('I will start.');
  made.append(made.talk.call('1', 'Read', {}));
  expect(await brief(made)).not.toContain('I will start.');
  made.append(made.talk.boundary({ logicalParentUuid: 'x' }));
  expect(await brief(made)).not.toContain('I will start.');
});

it("never gives the agent a prompt that the user's hook refused", async () => {
  const made = session((talk) => [
    talk.user('the first key'),
    toLine({ type: 'queue-operation', operation: 'enqueue', content: 'my key is FORBIDDEN' }),
    toLine({ type: 'queue-operation', operation: 'dequeue' }),
    withFields(talk.user(''), { type: 'system', subtype: 'informational', content: 'Blocked: my key is FORBIDDEN' }),
  ]);
  await backUp(made.folder, made.path);
  const tool = { ...made, markers: [], signal: new AbortController().signal };
  const hits = await recall(tool, 'key');
  const context = await recallAt(tool, /at "(.*?)"/.exec(hits)[1]);
  expect(context).toContain('the first key');
  expect(hits + context + (await brief(made))).not.toContain('FORBIDDEN');
});

it('resumes a swept session by its latest name, unless Claude Code has one of that name', async () => {
  async function named(names, { isSwept = true } = {}) {
    const titles = names.map((customTitle) => toLine({ type: 'custom-title', customTitle }));
    const made = session((talk) => [talk.user('go'), ...titles], { cwd: process.cwd() });
    await backUp(made.folder, made.path);
    if (isSwept) rmSync(made.path);
    return made.id;
  }
  const resumed = async (name) => (await withWholeId(['--resume', name], {}))[1];
  const id = await named(['first', 'Night run']);
  expect([await resumed('night run'), await resumed('first')]).toEqual([id, 'first']);
  await named(['night run']);
  await expect(resumed('night run')).rejects.toThrow('Several sessions');
  await named(['night run'], { isSwept: false });
  expect(await resumed('night run')).toBe('night run');
});
