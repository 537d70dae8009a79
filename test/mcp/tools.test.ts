import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { contextTools } from '../../src/mcp/context-tools.ts';
import { taskTools } from '../../src/mcp/task-tools.ts';
import { createLogWriter } from '../../src/registry/log.ts';
import { taskLogDir } from '../../src/registry/registry.ts';
import { saveReports } from '../../src/reports/saved.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { indexPath } from '../../src/store/transcript-index.ts';
import { scratchDir } from '../rig/index.ts';
import { madeUpTask } from '../tasks/made-up-task.ts';
import { savedSession } from '../transcripts/saved-session.ts';

const REPORT = { taskId: 'a1', description: 'Look around', status: 'completed', reports: ['found'], unfinished: [] };

/** Calls a tool as the server does, for the agent of `session`. */
function use(name, input, { folder, cwd }, context = {}) {
  const tool = [...contextTools, ...taskTools].find((each) => each.name === name);
  const defaults = { runDir: scratchDir(), markers: [], isConfined: false, signal: new AbortController().signal };
  return tool.call(tool.schema.parse(input), { folder, cwd, ...defaults, ...context });
}

async function sessionSaying(text, where = {}) {
  const session = await savedSession(where);
  session.append(session.talk.user(text));
  await session.save();
  return session;
}

function addCommand(id, session, fields = {}) {
  const ended = { status: 'completed', exitCode: 0, endedAt: new Date().toISOString() };
  return madeUpTask({ key: id, id, sessionId: session.id, project: session.cwd, ...ended, ...fields });
}

describe('recall', () => {
  it("finds this session's words before its project's, and never another project's", async () => {
    await sessionSaying('the zebra of yesterday');
    await sessionSaying('the zebra of a stranger', { cwd: scratchDir() });
    const session = await sessionSaying('the zebra of today');
    const answer = await use('recall', { query: 'ZEBRA' }, session);
    expect(answer.match(/zebra of .*/g)).toEqual(['zebra of today', 'zebra of yesterday']);
  });

  it('does not find its own earlier calls and answers', async () => {
    const session = await sessionSaying('a zebra');
    const { talk } = session;
    const first = await use('recall', { query: 'zebra' }, session);
    session.append(talk.call('r', 'mcp__plugin_safe_tools__recall', { query: 'zebra' }), talk.result('r', first));
    expect(await use('recall', { query: 'zebra' }, session)).toBe(first);
  });

  it('opens a hit, and gives a long message whole, a page at a time', async () => {
    const session = await sessionSaying(`zebra ${'🙂'.repeat(10_000)}`);
    let [, at] = /at "(.*?)"/.exec(await use('recall', { query: 'zebra' }, session));
    const pages = [];
    while (at) {
      pages.push(await use('recall', { at }, session));
      at = /recall with at "(.*?)"\]$/.exec(pages.at(-1))?.[1];
    }
    expect([pages.length, pages.join('').match(/🙂/gu).length]).toEqual([2, 10_000]);
    await expect(use('recall', { at: '../../etc/passwd' }, session)).rejects.toMatchObject({ code: 'UNKNOWN_PLACE' });
  });

  it('says when an earlier session could not be read', async () => {
    writeFileSync(indexPath((await savedSession()).folder), '{');
    expect(await use('recall', { query: 'zebra' }, await sessionSaying('a zebra'))).toMatch(
      /a zebra.*1 earlier session could not be searched/s,
    );
  });

  it('gives back a checkpoint when it has no input', async () => {
    const session = await savedSession();
    await use('checkpoint', { task: 'Add a login form', nextAction: 'Edit src/login.ts' }, session);
    expect(await use('recall', {}, session)).toMatch(/Edit src\/login\.ts\nTask: Add a login form/);
  });
});

describe('the tools for commands and reports', () => {
  it('list what runs, then reports, then what has ended, for this project only', async () => {
    const session = await savedSession();
    await addCommand('ended', session);
    await addCommand('running', session, { status: 'running', exitCode: null, endedAt: null });
    await addCommand('foreign', { id: 'another', cwd: scratchDir() });
    await saveReports(session.folder, [REPORT]);
    expect((await use('task_list', {}, session)).match(/^\w+/gm)).toEqual(['running', 'a1', 'ended']);
  });

  it("give a command's last lines, or all of its output a page at a time", async () => {
    const session = await savedSession();
    await addCommand('b1', session);
    const lines = Array.from({ length: 5000 }, (_, n) => `line-${n}`);
    mkdirSync(taskLogDir('b1'), { recursive: true });
    const log = createLogWriter(taskLogDir('b1'), 1e6);
    log.write(Buffer.from(`${lines.join('\n')}\n`));
    log.close();
    expect((await use('task_output', { id: 'b1', tail: 2 }, session)).match(/line-\d+/g)).toEqual(lines.slice(-2));
    let output = '';
    for (let offset = 0; !Number.isNaN(offset); ) {
      const [heading, text] = (await use('task_output', { id: 'b1', offset }, session)).split(/(?<=Bytes .*\])\n/);
      output += text;
      offset = Number(/more: offset (\d+)/.exec(heading)?.[1]);
    }
    expect(output).toBe(`${lines.join('\n')}\n`);
  });

  it("wait for a subagent's report, give it, and do not pretend to stop the subagent", async () => {
    const session = await savedSession();
    await saveReports(session.folder, [{ ...REPORT, status: 'running', reports: [] }]);
    expect(await use('task_wait', { id: 'a1', timeout: 0 }, session)).toContain('[subagent, running]');
    await expect(use('task_stop', { id: 'a1' }, session)).rejects.toMatchObject({ code: 'NOT_A_COMMAND' });
    const waiting = use('task_wait', { id: 'a1', timeout: 600 }, session);
    await saveReports(session.folder, [REPORT]);
    expect(await waiting).toContain('[subagent, completed]');
    expect(await use('task_output', { id: 'a1' }, session)).toMatch(/## Report\n\nfound.*\[End of the report\]$/s);
  });
});

it("keeps a confined agent from other sessions, even from the one before its host's clear", async () => {
  const [earlier, session] = [await sessionSaying('a zebra'), await savedSession()];
  await updateManifest(session.folder, (manifest) => void Object.assign(manifest, { clearedFrom: earlier.id }));
  await addCommand('theirs', earlier);
  const confined = (name, input) => use(name, input, session, { isConfined: true });
  expect(await use('recall', { query: 'zebra' }, session)).toContain('a zebra');
  expect(await confined('recall', { query: 'zebra' })).toMatch(/^Nothing/);
  await expect(confined('recall', { at: `${earlier.id}/` })).rejects.toMatchObject({ code: 'UNKNOWN_PLACE' });
  expect(await confined('task_list', {})).toMatch(/^There are no/);
  for (const name of ['task_output', 'task_wait', 'task_stop'])
    await expect(confined(name, { id: 'theirs' })).rejects.toMatchObject({ code: 'UNKNOWN_TASK' });

  await saveReports(earlier.folder, [REPORT]);
  expect(await use('task_list', {}, session)).toContain('Look around');
  expect(await confined('task_list', {})).toMatch(/^There are no/);
  await expect(confined('task_output', { id: 'a1' })).rejects.toMatchObject({ code: 'UNKNOWN_TASK' });
  expect(await confined('recall', {})).not.toContain('Look around');
});

it('saves a checkpoint without a supervisor, and says that it cannot compact', async () => {
  const session = await savedSession();
  await use('checkpoint', { task: 'Add a login form', nextAction: 'Edit src/login.ts' }, session);
  expect(existsSync(session.folder.checkpoint)).toBe(true);
  await expect(use('compact', {}, session)).rejects.toMatchObject({ code: 'NO_SUPERVISOR' });
});
