import { mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { renderBrief } from '../../src/handoff/brief.ts';
import { observe } from '../../src/handoff/observe.ts';
import { recoverReports } from '../../src/reports/recover.ts';
import { renderReport, reportFileName } from '../../src/reports/report.ts';
import { saveReports } from '../../src/reports/saved.ts';
import { readManifest } from '../../src/store/manifest.ts';

import { conversation, madeUpSession, readText } from '../rig/index.ts';

const recover = async ({ folder, path }) =>
  (await recoverReports(folder, path)).sort((a, b) => a.description.localeCompare(b.description));
const launch = ({ talk }, id, description, tool = 'Agent') =>
  talk.call(id, tool, { description, prompt: `do ${description}`, subagent_type: 'Explore' });
const sidechain = (extra) => conversation({ isSidechain: true, ...extra });

it('reads the layout of 1.0, where parallel subagents interleave in the main file', async () => {
  const session = madeUpSession();
  const [a, b] = [sidechain(), sidechain()];
  session.append(
    launch(session, 'ta', 'A', 'Task'),
    launch(session, 'tb', 'B', 'Task'),
    a.user('do A'),
    b.user('do B'),
    b.reply('report B'),
    a.reply('report A'),
  );
  session.append(
    session.talk.result('ta', 'report A', { content: [{ type: 'text', text: 'report A' }], totalTokens: 9 }),
  );
  expect(await recover(session)).toMatchObject([
    { description: 'A', reports: ['report A'], tokens: 9, type: 'Explore' },
    { description: 'B', reports: ['report B'] },
  ]);
});

it("reads the layout of 2.0, and leaves out other sessions' agents and Claude Code's own", async () => {
  const session = madeUpSession();
  session.append(launch(session, 'ta', 'A', 'Task'));
  for (const [id, sessionId, prompt] of [
    ['1', session.id, 'do A'],
    ['2', 'another', 'do B'],
    ['3', session.id, 'Warmup'],
    ['acompact-4', session.id, 'sum up'],
  ]) {
    const agent = sidechain({ sessionId, agentId: id });
    writeFileSync(join(dirname(session.path), `agent-${id}.jsonl`), agent.user(prompt) + agent.reply(`report ${id}`));
  }
  expect(await recover(session)).toMatchObject([{ taskId: '1', description: 'A', reports: ['report 1'] }]);
});

it("takes a handback for the report, and reads a teammate's turns", async () => {
  const session = madeUpSession();
  const [agent, mate] = [sidechain(), sidechain()];
  session.writeSide(
    'subagents/agent-a1.jsonl',
    agent.user('look') +
      agent.call('h', 'SubagentHandback', { message: 'the real report' }) +
      agent.result('h', 'ok') +
      agent.reply('Sent.'),
  );
  session.writeSide(
    'subagents/agent-a2.jsonl',
    mate.user('<teammate-message>review</teammate-message>') +
      mate.reply('first') +
      mate.user('<teammate-message>more</teammate-message>') +
      mate.reply('second'),
  );
  session.writeSide('subagents/agent-a2.meta.json', '{"agentType": "reviewer", "name": "the reviewer"}');
  expect(await recover(session)).toMatchObject([
    { status: 'completed', reports: ['the real report'] },
    { description: 'the reviewer', reports: ['first', 'second'] },
  ]);
});

it('takes neither narration nor a quoted id for a report', async () => {
  const session = madeUpSession();
  const { talk } = session;
  const agent = sidechain();
  session.writeSide(
    'subagents/agent-a1.jsonl',
    agent.user('do A') + agent.reply('Now I will write it:').replace('"end_turn"', 'null'),
  );
  session.append(
    launch(session, 'ta', 'A'),
    talk.result('ta', 'launched', { status: 'async_launched', agentId: 'a1' }),
  );
  session.append(talk.call('g', 'Grep', {}), talk.result('g', 'a line with agentId: a1'));
  expect(await recover(session)).toMatchObject([
    { status: 'killed', reports: [], unfinished: ['Now I will write it:'] },
  ]);
});

it("recovers each of a continued subagent's reports from the main transcript alone", async () => {
  const session = madeUpSession();
  const notice = (text) =>
    session.talk.user(
      `<task-notification><task-id>a1</task-id><status>completed</status><summary>Agent "A" finished</summary><result>${text}</result></task-notification>`,
    );
  session.append(notice('first'), notice('first'), notice('second &lt;b&gt;'));
  expect(await recover(session)).toMatchObject([{ reports: ['first', 'second <b>'] }]);
});

it('flags a subagent that is called completed but ended on a tool call', async () => {
  const session = madeUpSession();
  const agent = sidechain();
  session.writeSide('subagents/agent-a1.jsonl', agent.user('do A') + agent.call('g', 'Grep', { pattern: 'clue' }));
  const notice =
    '<task-notification>\n<task-id>a1</task-id>\n<status>completed</status>\n<summary>Agent "A" completed</summary>\n</task-notification>';
  session.append(session.talk.user('go'), launch(session, 'ta', 'A'), session.talk.user(notice));
  expect(renderReport((await recover(session))[0])).toMatch(
    /Status: completed.*without a final report.*\*\*Grep\*\* .*clue/s,
  );
});

it('misses none of 200, and keeps the brief within its cap, saying where the rest is', async () => {
  const session = madeUpSession();
  for (let n = 0; n < 200; n++) {
    const agent = sidechain();
    session.append(
      launch(session, `t${n}`, 'the same description'),
      session.talk.result(`t${n}`, 'launched', { status: 'async_launched', agentId: `a${n}` }),
    );
    session.writeSide(`subagents/agent-a${n}.jsonl`, agent.user('do it') + agent.reply(`report ${n}`));
  }
  const { folder } = session;
  await saveReports(folder, await recover(session));
  const { tasks } = await readManifest(folder);
  expect(
    tasks.filter(({ taskId, backupFile }) =>
      readText(join(folder.path, backupFile)).includes(`report ${taskId.slice(1)}\n`),
    ),
  ).toHaveLength(200);
  const brief = renderBrief(await observe({ folder, cwd: session.cwd, digest: emptyDigest(), markers: [] }), {
    occasion: 'now',
    limit: 9500,
  });
  expect(brief.length).toBeLessThanOrEqual(9500);
  expect(brief).toMatch(/a199 \[completed\].*\[\d+ of 200 cut or left out: task_list and manifest.json have all\]/s);
});

it('gives any description a name that is one safe file', () => {
  const dir = join(madeUpSession().cwd, 'names');
  mkdirSync(dir);
  let serial = 0;
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 300, size: 'max' }), (description) =>
      writeFileSync(join(dir, reportFileName({ taskId: `../${serial++}`, description })), ''),
    ),
  );
  expect(readdirSync(dir)).toHaveLength(serial);
  expect(
    ['../../x', 'Проверка API', '调查 数据库', '🙂'].map((description) => reportFileName({ taskId: 'a', description })),
  ).toEqual(['task-a-x.md', 'task-a-проверка-api.md', 'task-a-调查-数据库.md', 'task-a-report.md']);
});
