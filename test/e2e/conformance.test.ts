// The differential test for commands: one table, played on plain Claude Code and under us, in one session each.

import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import { expect, it } from 'vitest';
import { bash, CURRENT, call, inOrder, LONG, OLDEST, openDesk, say, until, WIDE } from '../rig/index.ts';
import { cameToRest } from '../rig/processes.ts';
import { ENDED_NORMALLY, LASTING, READ_STDIN, SEARCH_BY_PATTERN, SHOW_THE_PARENT } from './conformance-table.ts';

const START_UP = 'alias my_alias="echo from an alias"\nmy_function() { echo from a function; }\n';
/** Some of these commands need approval whatever the rules say. */
const APPROVAL = { hookSpecificOutput: { hookEventName: 'PermissionRequest', decision: { behavior: 'allow' } } };
const APPROVING = {
  hooks: { PermissionRequest: [{ hooks: [{ type: 'command', command: `echo '${JSON.stringify(APPROVAL)}'` }] }] },
};

async function play(argv, { version, shell }) {
  const desk = await openDesk({ version, settings: APPROVING, env: { SHELL: shell, 'odd.name': '1' } });
  for (const name of ['.bashrc', '.zshrc']) desk.write(join(desk.home, name), START_UP);
  const terminal = desk.terminal();
  await terminal.launch(argv);
  const commands = () => desk.processes().map(({ command }) => command);
  const sleeps = () => commands().filter((command) => /^sleep 9\d+$/.test(command));
  const leftOver = () => cameToRest(desk.processes).then(() => sleeps().sort());
  let serial = 910;
  /** The text of a lasting command, and a wait for it to have started all that it names. */
  const lasting = (start) => {
    const text = start(serial++);
    const named = text.match(/sleep \d+/g);
    const hasStarted = () => until(text, () => named.every((sleep) => sleeps().includes(sleep)));
    return { text: `${text} wait`, last: named.at(-1), hasStarted };
  };
  const ask = async (request, ...steps) => {
    desk.model.script = inOrder(...steps);
    await terminal.clearInput();
    await terminal.enter(request);
  };
  const left = {};
  const table = ENDED_NORMALLY.filter((command) => version !== OLDEST || !READ_STDIN.includes(command));

  await ask('run the table', ...table.map((command) => bash(command)), say('Table done.'));
  for (const [index, command] of table.entries())
    await until(
      () => `the result of ${command}\n${terminal.screen()}`,
      () => desk.model.turns.length > index + 1,
    );
  await terminal.see('Table done.');
  const results = resultsIn(desk, table);
  left.normally = await leftOver();

  for (const { text, last, hasStarted } of LASTING.map(lasting)) {
    await ask(`start ${last}`, bash(text));
    await hasStarted();
    terminal.keys('\x1b');
    await until(`Esc to end ${last}`, () => !sleeps().includes(last));
    await terminal.idle();
  }
  left.afterEsc = await leftOver();

  const timedOut = LASTING.map(lasting);
  const cutOff = lasting(LASTING[0]);
  await ask(
    'time out',
    ...timedOut.map(({ text }) => call('Bash', { command: text, timeout: 200 })),
    bash(cutOff.text),
  );
  for (const { hasStarted } of [...timedOut, cutOff]) await hasStarted();
  left.afterTimeout = await leftOver();

  // The oldest release is in a race with its own exit here, and leaves a different set each time.
  if (version === OLDEST) return { results, left };
  terminal.shell.destroy();
  await until(
    'the hang-up to end the session',
    () => !commands().some((each) => /^(\S*\/)?(claude|node)\b(?!-safe k)/.test(each)),
  );
  await until(`the hang-up to end ${cutOff.last}`, () => !sleeps().includes(cutOff.last));
  const afterHangUp = await leftOver();
  return { results, left, afterHangUp, timedOut: timedOut.flatMap(({ text }) => text.match(/sleep \d+/g)) };
}

/** What the model was told of each command, without what differs between any two desks. */
function resultsIn(desk, table) {
  const blocks = desk.model.turns.at(-1).body.messages.flatMap(({ content }) => content);
  const texts = blocks
    .filter(({ type }) => type === 'tool_result')
    .map(({ content }) =>
      (typeof content === 'string' ? content : content[0].text)
        .split('<system-reminder>')[0]
        .trim()
        .replaceAll(basename(desk.root), 'DESK')
        .replace(/[0-9a-f]{8}-[0-9a-f-]{27}|\bb\w{8}(?=\.output)/g, 'ID'),
    );
  expect(texts).toHaveLength(table.length);
  return Object.fromEntries(table.map((command, index) => [titleOf(command), texts[index]]));
}

const titleOf = (command) => command.slice(0, 100);
const without = (results, commands) =>
  Object.fromEntries(Object.entries(results).filter(([command]) => !commands.map(titleOf).includes(command)));

const CASES = [
  { shell: '/bin/bash', version: CURRENT, flags: [], tags: [] },
  { shell: '/bin/zsh', version: CURRENT, flags: [], ...WIDE },
  { shell: '/bin/bash', version: OLDEST, flags: [], differing: SEARCH_BY_PATTERN, ...LONG },
  { shell: '/bin/bash', version: CURRENT, flags: ['--keep-timed-out'], differing: SHOW_THE_PARENT, ...LONG },
];

for (const { flags, tags, differing = [], ...place } of CASES) {
  const title = `runs commands as plain Claude Code ${place.version} does, in ${[place.shell, ...flags].join(' with ')}`;
  it.runIf(process.platform === 'linux' && existsSync(place.shell))(title, { tags, timeout: 400_000 }, async () => {
    async function playBoth() {
      const [plain, ours] = await Promise.all([play(['claude'], place), play(['claude-safe', ...flags], place)]);
      if (flags.length > 0) plain.afterHangUp = [...new Set([...plain.afterHangUp, ...plain.timedOut])].sort();
      expect.soft(without(ours.results, differing)).toEqual(without(plain.results, differing));
      expect(ours.left).toEqual(plain.left);
      expect(plain.left.afterEsc.length).toBeGreaterThan(plain.left.normally.length);
      return [plain.afterHangUp, ours.afterHangUp];
    }
    // On rare occasions plain Claude Code differs from itself after a hang-up, by an orphan that it otherwise leaves.
    // So a difference at that one step counts when a second play shows one too.
    const first = await playBoth();
    const [plain, ours] = isDeepStrictEqual(...first) ? first : await playBoth();
    expect(ours).toEqual(plain);
  });
}
