import { cpSync, renameSync, rmSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import MarkdownIt from 'markdown-it';
import { chromium } from 'playwright-core';
import { expect, it, onTestFinished } from 'vitest';
import { findPrograms } from '../../src/system/process/find-program.ts';
import {
  bash,
  call,
  conversation,
  FULL_CONTEXT,
  inOrder,
  madeUpSession,
  onEachRelease,
  openDesk,
  refuse,
  safeTool,
  say,
  subagent,
  until,
} from '../rig/index.ts';

const [BROWSER] = findPrograms('chromium');

/** Opens a file in Chromium. `fetched` is all else that the page asked for. */
async function browse(desk, path) {
  const browser = await chromium.launch({
    executablePath: BROWSER,
    env: desk.env,
    args: ['--no-sandbox', '--disable-background-networking', `--proxy-server=${desk.model.url}`],
  });
  onTestFinished(() => browser.close());
  // Without the policy, so that the escaping alone is on trial.
  const page = await browser.newPage({ bypassCSP: true, viewport: { width: 375, height: 700 } });
  const fetched = [];
  page.on('request', (request) => !request.isNavigationRequest() && fetched.push(request.url()));
  await page.goto(`file://${path}`);
  return { page, fetched };
}

onEachRelease('on %s', (version) => {
  it('makes a night understood from show, and from a page made of the backup alone', async ({ skip }) => {
    const desk = await openDesk({ version, settings: { permissions: { allow: ['Bash', 'Write'] } } });
    const git = 'git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m';
    await desk.run(['git', 'init', '-q']);
    const main = inOrder(
      (turn) => subagent(turn, 'survey', 'HELPER JOB', { run_in_background: false }),
      bash('echo oops; exit 7', FULL_CONTEXT),
      call('Write', { file_path: join(desk.project, 'a.ts'), content: 'let a;\n' }),
      bash(`${git} "Add a"`, FULL_CONTEXT),
      { blocks: [...say('Nearly **there**.').blocks, ...bash('true').blocks] },
      refuse('Your credit balance is too low'),
    );
    desk.model.script = (turn) =>
      JSON.stringify(turn.body.messages[0]).includes('HELPER JOB') && !turn.isCompaction
        ? say('The survey.')
        : main(turn);
    const terminal = await desk.launch();
    await terminal.enter('my request');
    await until('it to stall', async () => (await desk.safe('sessions')).stdout.includes('failed'));
    await desk.recorded('balance is too low');
    expect(await desk.json('show')).toMatchObject({ state: 'stalled', endReason: null, endedAt: null });
    await terminal.quit();
    rmSync(join(desk.home, '.claude/projects'), { recursive: true });

    const account = await desk.json('show');
    expect(account).toMatchObject({
      state: 'ended',
      endReason: 'exit',
      lastReply: 'Nearly **there**.',
      compactions: [{}, {}],
      tokens: { input: 2 * 995_000 + 4000, output: 120 },
    });
    expect((await desk.safe('show')).stdout).toMatch(
      /last turn had failed.*balance is too low.*my request.*2 compactions.*\[completed\] survey.*exit code 7\] echo oops.*a\.ts.*Add a.*--resume/s,
    );
    expect((await desk.safe('export')).stdout).toMatch(
      /hold secrets.*my request.*The survey.*oops.*Compaction.*Some work was done.*# claude-safe brief.*\+let a;.*Compaction.*balance is too low/s,
    );
    const [{ open }] = await desk.json('search', 'Nearly', 'there');
    expect((await desk.run(open.split(' '))).stdout).toMatch(/▶ assistant.*Nearly.*Bash call/s);

    skip(!BROWSER);
    const { path } = await desk.json('export', '--format=html');
    expect(statSync(path).mode & 0o777).toBe(0o600);
    const { page } = await browse(desk, path);
    expect(await page.locator('summary', { hasText: /^The (summary|brief)$/ }).allTextContents()).toEqual([
      'The summary',
      'The brief',
      'The summary',
      'The brief',
    ]);
    expect([await page.locator('.reply strong').textContent(), await page.locator('ins').textContent()]).toEqual([
      'there',
      '+let a;\n',
    ]);
    expect(await page.locator('.subagent').textContent()).toContain('The survey.');
    for (const [mark, text] of [
      ['.mark.compaction', 'Compaction'],
      ['.mark.error', 'too low'],
    ]) {
      await page.locator(mark).last().click();
      expect(await page.locator(':target').textContent()).toContain(text);
    }
  });
});

it('exports hostile text as text, and folds a rewound branch away', async ({ skip }) => {
  const desk = await openDesk();
  const url = `${desk.model.url}/x`;
  const evil = `</pre></details>"><script>window.ran=1</script><img src="${url}" onerror="window.ran=1"> ![a](${url}) [b](javascript:window.ran=1) <javascript:x> \x1b[2J \`\`\` ${'w'.repeat(300)}`;
  const { talk, append, writeSide, sidePath } = madeUpSession({ home: desk.home, cwd: desk.project });
  const first = [talk.user(evil), talk.reply(evil)];
  append(...first, talk.user('taken back'), talk.user('kept', { parentUuid: JSON.parse(first[1]).uuid, uuid: evil }));
  append(
    talk.call('1', evil, { command: evil }),
    talk.result('1', evil),
    talk.call('2', 'Edit', { file_path: evil, old_string: 'a', new_string: evil }),
  );
  append(
    talk.user([{ type: 'image', source: { media_type: 'image/svg+xml', data: evil } }]),
    talk.boundary({ logicalParentUuid: 'x', compactMetadata: { trigger: evil } }),
    talk.reply(evil, { isApiErrorMessage: true }),
  );
  writeSide.call({ sidePath }, 'subagents/agent-a.jsonl', conversation().user(evil));
  const markdown = (await desk.safe('export')).stdout;
  expect(markdown + (await desk.safe('show')).stdout).not.toContain('\x1b');
  const rendered = new MarkdownIt({ html: true }).render(markdown);
  expect(rendered).not.toMatch(/<(script|img|a )/);

  skip(!BROWSER);
  const { page, fetched } = await browse(desk, (await desk.json('export', '--out', 'x.html')).path);
  expect(await page.locator('.user .typed').first().textContent()).toContain('<script>');
  expect(await page.getByText('taken back').isVisible()).toBe(false);
  await page.evaluate(() => document.querySelectorAll('details').forEach((each) => void each.setAttribute('open', '')));
  expect(await page.locator('.branch').textContent()).toMatch(/^(?!.*kept)Rewound.*taken back/s);
  expect(await page.locator('script, img, a[href^="javascript"]').count()).toBe(0);
  expect([fetched, await page.evaluate(() => [window.ran, document.documentElement.scrollWidth])]).toEqual([
    [],
    [undefined, 375],
  ]);
});

onEachRelease('finding a session again, on %s', (version) => {
  it('resumes by the start of an id, and after the project has moved or gone to another home', async () => {
    const desk = await openDesk({ version });
    await desk.print('the older one');
    await desk.print('the newer one');
    const [newer, older] = await desk.json('sessions');
    await desk.print(['--resume', newer.sessionId.slice(0, 8), 'by its prefix']);
    expect(desk.model.turns.at(-1).all).toContain('the newer one');
    await desk.print(['--resume', 'no such name', 'x']);
    expect(await desk.json('sessions')).toHaveLength(2);

    const cwd = join(desk.root, 'renamed');
    renameSync(desk.project, cwd);
    rmSync(desk.transcripts().find((path) => path.includes(older.sessionId)));
    expect(
      (await desk.run(['claude-safe', 'restore', '--all', '--from', `${desk.project}/`], { cwd })).stdout,
    ).toContain('Restored 2 sessions');
    await desk.run(['claude', '-p', '-c', 'go on'], { cwd });
    expect(desk.model.turns.at(-1).all).toContain('the newer one');

    const laptop = await openDesk({ version });
    cpSync(desk.backups, laptop.backups, { recursive: true });
    rmSync(cwd, { recursive: true });
    await laptop.json('restore', older.sessionId);
    await laptop.run(['claude', '-p', '-c', 'go on']);
    expect(laptop.model.turns.at(-1).all).toContain('the older one');
    expect(await laptop.json('sessions')).toMatchObject([{ sessionId: older.sessionId }]);
  });
});

it('says what the picker lacks, leaves a name to Claude Code, and brings back nothing that was purged', async () => {
  const desk = await openDesk();
  await desk.print('a secret');
  const [{ sessionId }] = await desk.json('sessions');
  await desk.print(['--name', sessionId.slice(0, 8), 'the named one']);
  await desk.print(['--resume', sessionId.slice(0, 8), 'by name']);
  expect(desk.model.turns.at(-1).all).toContain('the named one');

  const named = desk.transcripts().find((path) => !path.includes(sessionId));
  await desk.print(['--resume', basename(named, '.jsonl'), '--name', 'night run', 'renamed']);
  rmSync(named);
  await desk.print(['--resume', 'night run', 'by name, after a sweep']);
  expect(desk.model.turns.at(-1).all).toMatch(/the named one.*after a sweep/s);

  const lose = () => rmSync(desk.transcripts().find((path) => path.includes(sessionId)));
  lose();
  expect((await desk.safe('--resume')).stderr).toMatch(/1 session of this folder is only in our backup.*restore --all/);
  expect(await desk.json('restore', '--all')).toMatchObject([{ sessionId }]);
  lose();
  const [, command] = /backups of 2 purged sessions remain.*: (.*)/.exec(
    (await desk.safe('purge', '-y', desk.project)).stderr,
  );
  await desk.print(['--resume', sessionId, 'go on']);
  // For want of a prompt this fails too, but only after it has named the session.
  await desk.safe('-p', '--session-id', sessionId);
  await desk.print(['-c', 'go on'], safeTool('recall', { query: 'secret' }), say('ok'));
  expect(desk.model.turns.at(-1).all).not.toMatch(/a secret|the named one/);
  expect(await desk.json('restore', '--all')).toEqual([]);
  await desk.run(command.split(' '));
  expect(await desk.json('search', '"a secret"')).toEqual([]);
});

it('lists, shows and exports the parts around a clear of the agent as one', async () => {
  const desk = await openDesk({
    script: inOrder(safeTool('compact', { clear: true }), say('Before.'), say('After.'), bash('./asks')),
    settings: { permissions: {} },
  });
  const terminal = await desk.launchWithTools();
  await terminal.enter('my request');
  await desk.recorded('After.');
  await terminal.enter('one more');
  await terminal.see('Do you want to proceed?');
  const [row, ...others] = await desk.json('sessions');
  expect([row, others]).toMatchObject([
    { parts: [expect.any(String), row.sessionId], state: 'needs-you', title: expect.stringMatching(/\w/) },
    [],
  ]);
  expect((await desk.safe('export', row.parts[0])).stdout).toMatch(
    /my request.*Before\..*goes on in session.*After\./s,
  );
  await desk.killBoth();
  expect(await desk.json('show', row.parts[0])).toMatchObject({ sessionId: row.sessionId, endReason: 'crash' });
});
