// Plays the walk-through in docs/first-day.md on real Claude Code, with the scripted model.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { readText } from '../rig/desk.ts';
import { rowWhere } from '../rig/keep-going.ts';
import { background, bash, FULL_CONTEXT, inOrder, never, say } from '../rig/model.ts';
import { PROJECT_ROOT } from '../rig/pinned.ts';
import { kill } from '../rig/processes.ts';
import { pressUntil } from '../rig/terminal.ts';
import { until } from '../rig/wait.ts';
import { GIT_IDENTITY } from '../worktree/repository.ts';

export const PAGE = join(PROJECT_ROOT, 'docs/first-day.md');
export const DESK = {
  projectName: 'home/shop',
  settings: { permissions: { allow: ['Bash'], ask: ['Bash(git push:*)'] } },
};

/** A command in a `console` block, and the output that follows it. */
const COMMAND = /^\$ (.*)\n((?:(?!\$ |```).*\n)*)/gm;

/** What happens in each command that opens Claude Code. A scene returns what the page shows of the screen. */
const SCENES = {
  async claude(desk, terminal) {
    const request = 'Start the server and fix the checkout test. Never edit the fixtures.';
    desk.model.title = 'Fix checkout';
    desk.model.script = inOrder(
      background('sleep 600', 'dev server'),
      bash('echo "a long log"', FULL_CONTEXT),
      say('The test passes.'),
    );
    await terminal.enter(request);
    await terminal.see('The test passes.');
    const [saved] = await terminal.see(/claude-safe: Saved.*/);
    await terminal.quit();
    const [, atExit] = /.*^(claude-safe: 1 background.*)\nexited/ms.exec(terminal.screen());
    return `❯ ${request}\n${saved}\n❯ /exit\n${atExit.trim()}`;
  },

  async 'claude --keep-going'(desk, terminal) {
    const request = 'Move the cart to the new API, then push.';
    desk.write(join(desk.project, 'notes.md'), 'What I had not committed.\n');
    desk.model.title = 'Move the cart';
    desk.model.script = inOrder(bash('git clean -fd'), never, bash('git push'));
    const before = desk.model.turns.length;
    await terminal.enter(request);
    await until('the night to begin', () => desk.model.turns.length === before + 2);
    await desk.recorded('Removing notes.md');
    kill(terminal.shell.pid, 'SIGHUP');
    await desk.crash();
    await rowWhere(desk, ({ reason }) => /git push/.test(reason));
    return `❯ ${request}`;
  },

  async 'claude --continue'(_, terminal) {
    const [question] = await terminal.see(/Do you want to proceed\?/);
    await pressUntil(terminal, '\x1b', () => !terminal.text().includes(question));
    await terminal.quit();
    return question;
  },
};

/** What happens to the reader between two commands. */
const BEFORE = {
  'claude-safe restore --all': (desk) => rmSync(join(desk.home, '.claude/projects'), { recursive: true }),
};

/** Runs each command of the page in order, and returns the page with the output that they gave. */
export async function playFirstDay(desk) {
  const env = { ...GIT_IDENTITY, GIT_COMMITTER_DATE: '2020-01-01T00:00:00' };
  await desk.run(['sh', '-c', 'git init -q -b main && git commit -q --allow-empty -m first'], { env });
  const page = readText(PAGE);
  const played = [];
  for (const [, printed] of page.matchAll(COMMAND)) {
    const command = withTodaysId(printed, played.join(''));
    BEFORE[command]?.(desk);
    const output = (await play(desk, command)).replace(/ +$/gm, '');
    played.push(`$ ${command}\n${output && `${output}\n`}`);
  }
  return page.replace(COMMAND, () => played.shift().replaceAll(desk.home, '~').replaceAll(desk.bin, '/usr/local/bin'));
}

/** A reader copies an id from the output above, and so do we. */
function withTodaysId(command, earlierOutput) {
  const [, start] = /^(.* )[0-9a-f]{6,}$/.exec(command) ?? [];
  return start ? new RegExp(`${start}[0-9a-f]+`).exec(earlierOutput)[0] : command;
}

async function play(desk, command) {
  const terminal = desk.terminal({ cols: SCENES[command] ? 200 : 110 });
  await terminal.start('touch ~/.bashrc; . ~/.bashrc');
  await terminal.exited();
  if (SCENES[command]) {
    await terminal.start(command);
    await terminal.see(/^─+.*\n❯|Do you want to proceed/m);
    return SCENES[command](desk, terminal);
  }
  await terminal.start(command);
  if ((await terminal.exited()) !== 0) throw new Error(`${command} failed:\n${terminal.screen()}`);
  return /echo "exited=\$\?"\n(.*?)\n?exited=0/s.exec(terminal.screen())[1];
}
