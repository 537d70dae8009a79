// A user's desk: a scratch home, a project folder, the scripted model and an environment built from nothing.
import { spawnSync } from 'node:child_process';

import { hash } from 'node:crypto';
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { readJournal } from '../../src/store/journal.ts';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { ifExistsSync } from '../../src/system/errors.ts';
import { inOrder, startModel } from './model.ts';
import { NO_AWS } from './no-aws.ts';
import { CLAUDE_SAFE, CURRENT, pinnedClaude } from './pinned.ts';
import { cameToRest, endProcesses, kill, processesWith } from './processes.ts';
import { openTerminal } from './terminal.ts';
import { until } from './wait.ts';

const KEY = 'not-a-real-key-000000000000000000';

/** Claude Code keeps its daemons' sockets here, and its sandbox's mounts, wherever TMPDIR points. */
export const DAEMONS_DIR = `/tmp/cc-daemon-${process.getuid()}`;

export const readText = (path) => readFileSync(path, 'utf8');
export const readJson = (path) => JSON.parse(readText(path));

/** In a live run, locks and temporary files come and go while these two look. */
export function filesUnder(dir) {
  return (ifExistsSync(() => readdirSync(dir, { withFileTypes: true })) ?? []).flatMap((entry) => {
    const path = join(dir, entry.name);
    return entry.isDirectory() ? filesUnder(path) : entry.isFile() ? [path] : [];
  });
}

export function textsUnder(dir, pattern = /./) {
  return filesUnder(dir)
    .filter((path) => pattern.test(path))
    .flatMap((path) => ifExistsSync(() => readText(path)) ?? []);
}

/** `settings` are Claude Code's, `config` is ours. Bash is allowed unless `settings.permissions` says otherwise. */
export async function createDesk(options = {}) {
  const { version = CURRENT, script, settings = {}, config, homeName = 'home', projectName = 'project' } = options;
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'desk-')));
  const [home, project, tmp, bin] = [homeName, projectName, 'tmp', 'bin'].map((name) => join(root, name));
  for (const dir of [home, project, tmp, bin]) mkdirSync(dir, { recursive: true });
  symlinkSync(pinnedClaude(version), join(bin, 'claude'));
  symlinkSync(CLAUDE_SAFE, join(bin, 'claude-safe'));
  symlinkSync(options.node ?? process.execPath, join(bin, 'node'));
  const model = await startModel(script);
  const given = { ...scratchEnvironment({ root, home, tmp, bin, url: model.url }), ...options.env };
  const env = Object.fromEntries(Object.entries(given).filter(([, value]) => value !== undefined));
  const terminals = [];

  const desk = {
    root,
    home,
    project,
    tmp,
    bin,
    env,
    model,
    backups: join(home, '.claude/task-backups'),
    state: join(home, '.local/state/claude-safe'),
    plugins: join(home, '.local/share/claude-safe/plugins'),
    write(path, content, mode = 0o644) {
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, typeof content === 'string' || Buffer.isBuffer(content) ? content : JSON.stringify(content), {
        mode,
      });
      return path;
    },
    terminal(size = {}) {
      terminals.push(openTerminal({ env, cwd: project, ...size }));
      return terminals.at(-1);
    },
    /** Opens a terminal, runs claude-safe in it and waits for the prompt. */
    async launch(...args) {
      const terminal = desk.terminal();
      await terminal.launch(['claude-safe', ...args]);
      return terminal;
    },
    /** No person types as soon as a test does, and a turn that starts before our tools connect does not have them. */
    async launchWithTools(...args) {
      const before = toolConnections(home);
      const terminal = await desk.launch(...args);
      await until('our tools to connect', () => toolConnections(home) > before);
      // The list of tools follows the connection, and nothing is logged for it.
      await cameToRest(desk.processes);
      return terminal;
    },
    toolConnections: () => toolConnections(home),
    /** Runs a program with no terminal. A failure is a result, not an exception. */
    run: ([file, ...args], overrides = {}) =>
      execa(file, args, {
        cwd: project,
        input: '',
        reject: false,
        ...overrides,
        extendEnv: false,
        env: { ...env, ...overrides.env },
      }),
    safe: (...args) => desk.run(['claude-safe', ...args]),
    async json(...args) {
      const { stdout, stderr, exitCode } = await desk.safe(...args, '--json');
      if (exitCode !== 0) throw new Error(`claude-safe ${args.join(' ')} exited with ${exitCode}: ${stderr}`);
      return JSON.parse(stdout);
    },
    transcripts: () =>
      filesUnder(join(home, '.claude/projects')).filter((file) => /\/[0-9a-f-]{36}\.jsonl$/i.test(file)),
    /** Waits until a transcript has `text`. Claude Code writes it some time after it shows it. */
    recorded: (text) =>
      until(`${text} in a transcript`, () => desk.transcripts().some((path) => readText(path).includes(text))),
    /** Waits for the nth line of our own log with this message. Those of debug level need that `logLevel`. */
    logged: (message, nth = 1) =>
      until(`"${message}" in our log`, () =>
        filesUnder(join(desk.state, 'logs'))
          .flatMap((file) => readText(file).split('\n'))
          .filter((line) => line.includes(`"msg":"${message}"}`))
          .map((line) => JSON.parse(line))
          .at(nth - 1),
      ),
    journal: (sessionId) => readJournal(sessionFolder(desk.backups, sessionId)),
    /** Kills Claude Code alone, and resolves to its run. */
    async crash(signal = 'SIGKILL') {
      const run = await desk.liveRun(({ claude }) => desk.processes().some(({ pid }) => pid === claude?.pid));
      kill(run.claude.pid, signal);
      await until('it to die', () => !desk.processes().some(({ pid }) => pid === run.claude.pid));
      return run;
    },
    /** Runs one turn under -p, with the model playing `steps`. */
    print(args, ...steps) {
      model.script = inOrder(...steps);
      return desk.safe('-p', ...[args].flat());
    },
    /** Waits for a live run that has entered a session. */
    liveRun: (matches = () => true) =>
      until('a live run', () =>
        textsUnder(join(desk.state, 'runs'), /\.json$/)
          .map((text) => JSON.parse(text))
          .find((run) => desk.processes().some(({ pid }) => pid === run.supervisor.pid) && matches(run)),
      ),
    /**
     * Kills claude-safe and Claude Code at once. The shell's next words race with the reset of the alternate screen
     * and may vanish with it, so this waits for the processes and not for the screen.
     */
    async killBoth() {
      const { supervisor, claude } = await desk.liveRun();
      for (const { pid } of [supervisor, claude]) kill(pid);
      await until(
        'both to end',
        // Claude Code takes even a zombie for the owner of its session.
        () => [supervisor, claude].every(({ pid }) => spawnSync('ps', ['-p', String(pid)]).status !== 0),
      );
    },
    /** What this desk started and is still running. */
    processes: () => processesWith(`DESK=${root}`),
    async close() {
      // The watcher of a command that was taken over has a bare environment.
      await endProcesses(() => [...desk.processes(), ...processesWith(`HOME=${home}`)]);
      for (const terminal of terminals) terminal.display.dispose();
      model.close();
      rmSync(join(DAEMONS_DIR, hash('sha256', join(home, '.claude')).slice(0, 8)), { recursive: true, force: true });
      if (!process.env.KEEP_DESK) rmSync(root, { recursive: true, force: true, maxRetries: 3 });
    },
  };

  // Old releases ask npm about updates at each start, and the real one is slow and outlives them.
  desk.write(join(bin, 'npm'), '#!/bin/sh\nexit 1\n', 0o755);
  desk.write(join(home, '.claude.json'), {
    hasCompletedOnboarding: true,
    theme: 'dark',
    numStartups: 5,
    hasSeenAutoDefaultNudge: true,
    hasSeenAutoDefaultNotice: true,
    customApiKeyResponses: { approved: [KEY.slice(-20)], rejected: [] },
    projects: { [project]: { hasTrustDialogAccepted: true } },
  });
  const permissions = { defaultMode: 'default', ...(settings.permissions ?? { allow: ['Bash'] }) };
  desk.write(join(home, '.claude/settings.json'), { ...settings, permissions });
  if (config) desk.write(join(home, '.config/claude-safe/config.json'), config);
  return desk;
}

function scratchEnvironment({ root, home, tmp, bin, url }) {
  return {
    DESK: root,
    HOME: home,
    TMPDIR: tmp,
    CLAUDE_CODE_TMPDIR: tmp,
    PATH: `${bin}:/usr/bin:/bin`,
    SHELL: '/bin/bash',
    TERM: 'xterm-256color',
    LANG: 'C.UTF-8',
    ANTHROPIC_BASE_URL: url,
    ANTHROPIC_API_KEY: KEY,
    CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL: '1',
    DISABLE_AUTOUPDATER: '1',
    // Claude Code looks up outside hosts even so; the scripted model, as its proxy, turns them all away.
    HTTPS_PROXY: url,
    https_proxy: url,
    NO_PROXY: '127.0.0.1',
    ...NO_AWS,
  };
}

function toolConnections(home) {
  const logs = ['.cache', 'Library/Caches'].flatMap((dir) => filesUnder(join(home, dir, 'claude-cli-nodejs')));
  return logs.filter(
    (file) => file.includes('mcp-logs-plugin-safe') && readText(file).includes('Connection established'),
  ).length;
}
