// Records what the supervisor observes of real Claude Code, for replay.test.ts. Run it with `npm run record`.

import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { createDesk, textsUnder } from '../rig/desk.ts';
import { bash, FULL_CONTEXT, inOrder, never, refuse, say } from '../rig/model.ts';
import { CURRENT, fetchPinned, VERSIONS } from '../rig/pinned.ts';
import { cameToRest } from '../rig/processes.ts';
import { pressUntil } from '../rig/terminal.ts';
import { USER_HOOKS } from '../rig/user-hooks.ts';
import { until } from '../rig/wait.ts';

/** Leaves time for the slowest source, so that each moment's observations are complete. */
const QUIET_MS = 1500;

for (const version of VERSIONS) {
  await fetchPinned(version);
  const desk = await createDesk({
    version,
    config: { logLevel: 'debug' },
    settings: { hooks: USER_HOOKS, permissions: { allow: ['Bash(echo:*)', 'Bash(sleep:*)'] } },
  });
  try {
    const moments = await play(desk, version);
    const lines = moments.map(
      ({ name, seen }) => `${JSON.stringify(name)}: [\n${seen.map((each) => JSON.stringify(each)).join(',\n')}\n]`,
    );
    const text = `{\n${lines.join(',\n')}\n}\n`.replaceAll(desk.root, '/desk');
    writeFileSync(join(import.meta.dirname, `../fixtures/observations/${version}.json`), text);
  } finally {
    await desk.close();
  }
}

/** Each moment has what was observed since the one before. */
async function play(desk, version) {
  const moments = [];
  const observed = () =>
    textsUnder(join(desk.state, 'logs'))
      .flatMap((text) => text.split('\n'))
      .filter((line) => line.endsWith('"msg":"observed"}'))
      .map((line) => JSON.parse(line).seen);
  async function moment(name) {
    await cameToRest(desk.processes);
    await until('the sources to fall quiet', () => Date.now() - observed().at(-1).at > QUIET_MS);
    moments.push({ name, seen: observed().slice(moments.flatMap(({ seen }) => seen).length) });
  }
  const terminal = await desk.launchWithTools();
  async function ask(prompt, ...steps) {
    const before = desk.model.turns.length;
    desk.model.script = inOrder(...steps);
    await terminal.enter(prompt);
    await until('the request', () => desk.model.turns.length > before);
  }
  async function pressEscape() {
    terminal.keys('\x1b');
    await terminal.idle();
  }
  await moment('started');

  await ask('one', bash('echo one'), say('One.'));
  await terminal.see('One.');
  await moment('after a turn');

  let release = (_reply) => {};
  await ask('two', () => new Promise((resolve) => (release = resolve)), never);
  await moment('waiting for the model');
  if (version === CURRENT) {
    await terminal.openAndClosePanel();
    await moment('after a panel in mid-turn');
  }
  await terminal.enter('typed ahead');
  await desk.recorded('typed ahead');
  await moment('with a message queued');
  release(say('Two.'));
  await desk.model.turn(({ last }) => last.includes('typed ahead'));
  await moment('in a typed-ahead turn');
  await pressEscape();
  await moment('after Esc before any reply');
  await terminal.clearInput();

  await ask('three', bash('sleep 600'));
  await desk.recorded('sleep 600');
  await moment('in a command');
  await pressEscape();
  await moment('after Esc in a command');

  await ask('four', bash('touch refused'));
  await terminal.see('Do you want to proceed?');
  await moment('at a permission dialog');
  await pressEscape();
  await moment('after a refused permission');

  await ask('five', bash('touch approved'), never);
  await terminal.see('Do you want to proceed?');
  await pressUntil(terminal, '\r', () => !terminal.text().includes('Do you want to proceed?'));
  await desk.model.turn(({ all, last }) => all.includes('five') && !last.includes('five'));
  await moment('after an approval');
  await pressEscape();

  desk.write(join(desk.project, 'send-back'), '');
  await ask('six', say('Too early.'), () => new Promise((resolve) => (release = resolve)));
  await desk.recorded('Stop hook feedback');
  await moment('sent back by a Stop hook');
  release(say('Six.'));
  await terminal.see('Six.');
  await moment('after the Stop hook let go');

  await terminal.enter('something forbidden');
  await desk.recorded('blocked by hook');
  await moment('after a blocked prompt');
  await terminal.clearInput();

  desk.model.script = () => refuse('no such thing');
  await terminal.enter('seven');
  await terminal.see('no such thing');
  await moment('after an error');

  await ask('eight', bash('echo eight', FULL_CONTEXT), say('Eight.'));
  await terminal.see('Eight.');
  await moment('after an automatic compaction');

  desk.model.script = () => refuse('no summary');
  await terminal.enter('/compact');
  await desk.model.turn(({ isCompaction, compactionsBefore }) => isCompaction && compactionsBefore > 0);
  await moment('after a failed compaction');

  await terminal.enter('/clear');
  await until('the new session', () => observed().filter(({ kind }) => kind === 'session-opened').length > 1);
  await moment('after a clear');
  return moments;
}
