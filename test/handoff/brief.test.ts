import { mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, it } from 'vitest';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { saveCheckpoint } from '../../src/handoff/checkpoint.ts';
import { briefOf, whereWasI } from '../../src/handoff/saved-brief.ts';
import { noticeOfUnfinishedWork } from '../../src/handoff/unfinished.ts';
import { findSession } from '../../src/launch/find-session.ts';
import { recall, recallAt } from '../../src/mcp/recall.ts';
import { recoverReports } from '../../src/reports/recover.ts';
import { loadSettings } from '../../src/settings/load.ts';
import { readHeadline } from '../../src/store/headline.ts';
import { digestOfSession } from '../../src/store/transcript-reader.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { conversation, madeUpSession, scratchDir, withFields } from '../rig/index.ts';
import { LANGUAGE_NAMES, plantedSession } from '../rig/planted.ts';

const brief = ({ folder, cwd }) => briefOf(folder, { settings: { markers: [] }, cwd, limit: 9500 });
const asTool = (session) => ({ ...session, markers: [], signal: new AbortController().signal });
const git = (cwd, script) =>
  execa('sh', ['-ec', script], {
    cwd,
    env: {
      GIT_CONFIG_COUNT: '2',
      GIT_CONFIG_KEY_0: 'user.name',
      GIT_CONFIG_VALUE_0: 't',
      GIT_CONFIG_KEY_1: 'user.email',
      GIT_CONFIG_VALUE_1: 't@example.com',
    },
  });

async function saved(lines, { cwd = homedir(), checkpoint, ...fields } = {}) {
  const session = madeUpSession({ cwd });
  session.append(...lines(session.talk).map((line) => withFields(line, fields)));
  await backUp(session.folder, session.path);
  if (checkpoint)
    await saveCheckpoint(session.folder, { input: { nextAction: 'Edit a.ts', ...checkpoint } }, emptyDigest());
  return session;
}

it.each(LANGUAGE_NAMES)(
  'holds every short instruction of 2,000 requests and 40 compactions, in %s',
  async (language) => {
    const session = plantedSession({ requests: 2000, language });
    const text = await brief(session);
    const short = session.facts.filter(({ kind }) => kind !== 'paste');
    expect(short.length).toBeGreaterThan(80);
    expect(short.filter((fact) => !text.includes(fact.text))).toEqual([]);
    expect(text.length).toBeLessThanOrEqual(9500);
    expect(text.match(/unit\d+x/g).filter((name) => short.some((fact) => fact.name === name))).toEqual(
      short.map(({ name }) => name),
    );
  },
);

it('cuts a paste in the middle, and recall gives all of it where the cut says', async () => {
  const paste = Array.from({ length: 3000 }, (_, n) => `line ${n}`).join('\n');
  const session = await saved((talk) => [
    talk.user('use tabs'),
    talk.user(paste),
    talk.user('use spaces'),
    talk.user('use tabs'),
  ]);
  const text = await brief(session);
  expect(text).toMatch(
    /line 0\n.*characters cut.*line 2999\n.*- use spaces\n<request>\nuse tabs\n<\/request> \(2 times\)/s,
  );
  let whole = '';
  for (let at = /recall with at "(.*?)"/.exec(text)[1]; at; ) {
    const page = await recallAt(asTool(session), at);
    whole += /\[user, [^\]]*\] (?!use )(.*?)(\n\[[\d,]+ more|\n\n\[user|$)/s.exec(page)[1];
    at = /more characters: recall with at "(.*?)"/.exec(page)?.[1];
  }
  expect(whole).toBe(paste);
  expect(await recallAt(asTool(session), 'user')).toMatch(/use tabs.*line 0.*use spaces.*use tabs/s);
  await expect(recallAt(asTool(session), '../../x:1')).rejects.toThrow('Nothing in this project');
});

it("tells the user's words from commands and notes by their shape", async () => {
  const text = (words) => ({ type: 'text', text: words });
  const session = await saved((talk) => [
    talk.user([text('<ide_opened_file>a.ts is open</ide_opened_file>'), text('fix the login')]),
    talk.user('<ide_selection>b</ide_selection>\n<system-reminder>c</system-reminder> and the logout'),
    talk.user(
      '<command-message>review</command-message>\n<command-name>/review</command-name><command-args>7</command-args>',
    ),
    talk.user('<my-task>as XML</my-task>'),
    talk.user(
      '<command-name>/made-up</command-name><command-message>made-up</command-message><command-args>high</command-args>',
    ),
    talk.user('<local-command-stdout>set</local-command-stdout>'),
    talk.user('<local-command-caveat>x</local-command-caveat>', { isMeta: true }),
    talk.user('Unknown skill: x'),
    talk.user('<command-name>/aim</command-name><command-args>green tests</command-args>'),
    talk.user('<local-command-stdout>set</local-command-stdout>', { turnOrigin: 'human' }),
  ]);
  expect((await digestOfSession(session.folder)).said.map((each) => each.text)).toEqual([
    'fix the login',
    'and the logout',
    '/review 7',
    '<my-task>as XML</my-task>',
    '/made-up high',
    '/aim green tests',
  ]);
  expect((await readHeadline(session.folder)).title).toBe('fix the login');
  session.writeSide('subagents/agent-a1.jsonl', conversation({ isSidechain: true }).reply('Ready to help.'));
  expect(await recoverReports(session.folder, session.path)).toEqual([]);
});

it('finds the unfinished work, this branch first, behind later trivial runs', async () => {
  const cwd = scratchDir();
  await git(cwd, 'git init -qb feature/login');
  const at = (day) => ({ cwd, timestamp: `2026-01-0${day}T00:00:00Z` });
  const login = await saved((talk) => [talk.user('a')], {
    ...at(1),
    gitBranch: 'feature/login',
    checkpoint: { task: 'Login' },
  });
  await saved((talk) => [talk.user('b')], { ...at(2), checkpoint: { task: 'Docs' } });
  await saved((talk) => [talk.user('c')], { ...at(3), checkpoint: { task: 'Docs', status: 'done' } });
  await saved((talk) => [talk.user('d')], { ...at(4), gitBranch: 'main', checkpoint: { task: 'Billing' } });
  await saved((talk) => [talk.user('what is 2+2?')], { ...at(5), entrypoint: 'sdk-cli' });
  const current = await saved((talk) => [talk.user('hi'), talk.user('where was I?')], at(6));
  const { folder, notes } = await whereWasI(current.folder, cwd);
  expect([folder.sessionId, notes]).toEqual([login.id, [expect.stringContaining('"Billing"')]]);
  expect(await recallAt(asTool(current), /at "(.*)"/.exec(notes[0])[1])).toContain('Task: Billing');
  expect(await noticeOfUnfinishedWork(current.folder, cwd)).toMatch(
    /^This project has unfinished work: "Login".*and 1 more[^\n]*$/,
  );
});

it("recalls from this session first and then from the project's others, the best hits first", async () => {
  const earlier = await saved((talk) => [talk.user('before'), talk.user('the rate limit is 50'), talk.reply('after')]);
  await saved((talk) => [talk.user('rate limit of another project')], { cwd: scratchDir() });
  const session = await saved((talk) => [
    talk.reply(`limit ${'x '.repeat(90)} rate`),
    talk.reply('a rate limit'),
    talk.reply('rate alone'),
  ]);
  const hits = (await recall(asTool(session), 'rate limit')).split('\n\n').slice(1);
  expect(hits).toEqual([
    expect.stringMatching(/this session.*a rate limit/),
    expect.stringContaining('limit x'),
    expect.stringMatching(`2026-01-01.*session ${earlier.id.slice(0, 8)}.*is 50`),
  ]);
  expect(await recall(asTool(session), '"rate limit"')).not.toContain('limit x');
  expect(await recallAt(asTool(session), /at "(.*?)"/.exec(hits[2])[1])).toMatch(/before.*is 50.*after/s);
});

it('describes the worktree that the agent works in, and names its task file without quoting it', async () => {
  const cwd = scratchDir();
  await git(
    cwd,
    'git init -qb main; git commit -q --allow-empty -m x; git worktree add -qb feature/login ../tree; touch parents ../tree/own',
  );
  const tree = join(dirname(cwd), 'tree');
  const file = join(tree, 'projects/login/current-task.md');
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, '## Quick Recovery\nprivate words');
  const session = madeUpSession({ cwd });
  session.append(session.talk.user('go'), session.talk.reply('In the worktree.', { cwd: tree }));
  await backUp(session.folder, session.path);
  const text = await brief(session);
  expect(text).toMatch(/Branch: feature\/login.*\?\? own/s);
  expect(text).toContain(`read first: ${file}`);
  expect(text).not.toMatch(/parents|private words/);
  const found = await findSession(undefined, { cwd: dirname(file), settings: () => loadSettings({}) });
  expect(found.id).toBe(session.id);
});
