// A user's terminal: an interactive bash in a pty, whose screen a headless xterm renders.
import xterm from '@xterm/headless';
import pty from 'node-pty';
import { shellQuote } from '../../src/system/text/plain.ts';
import { until } from './wait.ts';

export function openTerminal({ env, cwd, cols = 160, rows = 50 }) {
  const display = new xterm.Terminal({ cols, rows, scrollback: 5000, allowProposedApi: true });
  const shell = pty.spawn('/bin/bash', ['--norc', '--noprofile'], { cols, rows, cwd, env: { ...env, PS1: 'shell$ ' } });
  shell.onData((data) => display.write(data));
  display.onData((reply) => shell.write(reply));

  const screen = () => {
    const { active } = display.buffer;
    let text = '';
    for (let y = 0; y < active.length; y++) {
      const continues = active.getLine(y + 1)?.isWrapped;
      text += active.getLine(y).translateToString(!continues) + (continues ? '' : '\n');
    }
    return text.replaceAll('\u00a0', ' ').trimEnd();
  };
  const waitFor = (what, probe) => until(() => `${what}. The screen shows:\n${screen()}`, probe);
  const inputLine = () =>
    screen()
      .split('\n')
      .findLast((line) => line.startsWith('❯'))
      ?.slice(1)
      .trim() ?? '';

  const terminal = {
    shell,
    display,
    /** The scrollback and the screen, with wrapped lines joined. */
    screen,
    /** The same as one line, for text that Claude Code may have wrapped. */
    text: () => screen().replace(/\s+/g, ' '),
    /** What the first line of Claude Code's input box holds. */
    inputLine,
    keys: (bytes) => shell.write(bytes),
    see: (pattern) =>
      waitFor(pattern, () =>
        typeof pattern === 'string' ? terminal.text().includes(pattern) : screen().match(pattern),
      ),
    resize(newCols, newRows) {
      display.resize(newCols, newRows);
      shell.resize(newCols, newRows);
    },
    /** Runs a command at the shell's prompt, on a clean screen. */
    async start(argv) {
      await terminal.see(/shell\$ ?$/);
      const line = typeof argv === 'string' ? argv : argv.map(shellQuote).join(' ');
      await new Promise((resolve) => display.write('\x1b[H\x1b[2J\x1b[3J', resolve));
      shell.write(`${line}; echo "exited=$?"\r`);
    },
    /** Starts Claude Code and waits for its prompt. */
    async launch(argv) {
      await terminal.start(argv);
      await terminal.see(/^─+.*\n❯/m);
    },
    /** Types into Claude Code's input box and waits for the echo. */
    async type(text) {
      shell.write(text);
      await waitFor(`the echo of ${text}`, () => inputLine().includes(text.slice(0, 40).trim()));
    },
    /** An Enter that arrives with the text counts as part of a paste, so it follows the echo. */
    async enter(text) {
      await terminal.type(text);
      shell.write('\r');
    },
    /** Resolves to the exit code of the command that `start` ran. */
    exited: async () => Number((await terminal.see(/exited=(\d+)/))[1]),
    /** Empties the input box, into which Esc or a rewind puts the last prompt. */
    clearInput: () => pressUntil(terminal, '\x15', () => /^(Try ".*)?$/.test(inputLine())),
    /** Waits until no turn is running. */
    idle: () =>
      waitFor(
        'the turn to end',
        () => !/esc to interrupt|… ?\(\d+s|Compacting/.test(screen().split('\n').slice(-12).join('\n')),
      ),
    /** Takes back the latest prompt and all that followed it. */
    async rewind() {
      await terminal.enter('/rewind');
      await terminal.see('(current)');
      await pressUntil(terminal, '\x1b[A', () => !/❯ +\(current\)/.test(terminal.text()));
      await pressUntil(terminal, '\r', () => terminal.text().includes('Restore conversation'));
      await pressUntil(terminal, '\r', () => !terminal.text().includes('Restore conversation'));
      await waitFor('the prompt to come back', () => /^[^T]/.test(inputLine()));
      await terminal.clearInput();
    },
    /** Opens /status, which newer releases do even in mid-turn, and closes it with Esc. */
    async openAndClosePanel() {
      await terminal.enter('/status');
      await terminal.see('Session ID:');
      // A second Esc would stop the turn, so this waits until the panel is sure to take the first.
      await pressUntil(terminal, '\t', () => !terminal.text().includes('Session ID:'));
      shell.write('\x1b');
      await waitFor('the panel to close', () => !/Status +Config/.test(screen()));
    },
    /** Answers a permission dialog with Yes and an instruction. */
    async approveWith(words) {
      await terminal.see(/tab to amend/i);
      await pressUntil(terminal, '\t', () => terminal.text().includes('Yes, and tell'));
      shell.write(words);
      await terminal.see(words);
      await pressUntil(terminal, '\r', () => !/❯ 1\. Yes/.test(terminal.text()));
    },
    /** Runs a command of the user's own, with `!`. */
    async runInShell(command) {
      shell.write('!');
      await terminal.see(/^! /m);
      shell.write(command);
      await terminal.see(command);
      shell.write('\r');
    },
    async suspendAndResume() {
      shell.write('\x1a');
      await terminal.see(/Stopped.*claude.*exited=\d+\s+shell\$$/s);
      await terminal.launch('fg');
    },
    async quit() {
      await terminal.enter('/exit');
      const [seen] = await terminal.see(/exited=\d|Exit and stop tasks/);
      if (seen.startsWith('Exit')) await pressUntil(terminal, '\r', () => /exited=\d/.test(screen()));
      return terminal.exited();
    },
  };
  return terminal;
}

/** A dialog ignores keys for a moment after it opens, so the key is repeated until it has its effect. */
export function pressUntil(terminal, key, hasEffect) {
  let pressedAt = 0;
  return until(
    () => `the effect of ${JSON.stringify(key)}. The screen shows:\n${terminal.screen()}`,
    async () => {
      if (await hasEffect()) return true;
      if (Date.now() - pressedAt < 400) return false;
      pressedAt = Date.now();
      terminal.keys(key);
    },
  );
}
