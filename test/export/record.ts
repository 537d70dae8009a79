// Records transcripts of real Claude Code for accounting.test.ts. Run it with `npm run record`.

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDesk, readText } from '../rig/desk.ts';
import { addTodo, bash, inOrder, never, say } from '../rig/model.ts';
import { fetchPinned, VERSIONS } from '../rig/pinned.ts';
import { USER_HOOKS } from '../rig/user-hooks.ts';
import { until } from '../rig/wait.ts';

const DIR = join(import.meta.dirname, '../fixtures/transcripts');
/** Attachments and longer texts are Claude Code's own prompts, which are not ours to keep. */
const LONGEST_TEXT = 160;

mkdirSync(DIR, { recursive: true });
for (const version of VERSIONS) {
  await fetchPinned(version);
  const desk = await createDesk({
    version,
    env: { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' },
    settings: { hooks: USER_HOOKS, permissions: { allow: ['Bash(echo:*)'] } },
  });
  try {
    await play(desk);
    const lines = readText(desk.transcripts()[0]).replaceAll(desk.root, '/desk').trim().split('\n');
    writeFileSync(join(DIR, `${version}.jsonl`), lines.map((line) => `${abridged(line)}\n`).join(''));
  } finally {
    await desk.close();
  }
}

function abridged(line) {
  const record = JSON.parse(line);
  if (record.type.startsWith('api-request')) return JSON.stringify({ type: record.type });
  if (record.attachment && record.attachment.type !== 'queued_command')
    Object.assign(record, { attachment: { type: record.attachment.type }, rendered: undefined });
  const shorten = (text) =>
    text.length <= LONGEST_TEXT || text.includes('<command-name>') ? text : `${text.slice(0, 40)}…${text.slice(-30)}`;
  return JSON.stringify(record, (_, value) => (typeof value === 'string' ? shorten(value) : value));
}

async function play(desk) {
  const terminal = desk.terminal();
  await terminal.launch(['claude']);
  async function enter(text, recorded) {
    await terminal.enter(text);
    await desk.recorded(recorded);
    await terminal.idle();
  }
  desk.model.script = inOrder(addTodo, bash('touch cart.js'), say('Shall I go on?'));
  await terminal.enter('mend the cart');
  await terminal.approveWith('never touch prod');
  await terminal.see('Shall I go on?');
  await terminal.idle();

  desk.write(join(desk.project, 'send-back'), '');
  desk.model.script = inOrder(say('Too early.'), bash('echo tested'), say('Mended.'));
  await enter('yes', 'Mended.');
  await enter('something forbidden', 'blocked by hook');
  await terminal.clearInput();
  await terminal.runInShell('echo my-own-$((6*7))');
  await desk.recorded('my-own-42');
  await terminal.idle();
  await enter('/compact KEEP THIS', '<command-args>KEEP THIS');

  const before = desk.model.turns.length;
  desk.model.script = never;
  await terminal.enter('now ship it');
  await until('the request', () => desk.model.turns.length > before);
  await terminal.enter('wait for the review');
  await desk.recorded('wait for the review');
}
