// Plays what users do on plain Claude Code and under us. The model must not be able to tell, but for what we mark.

import { basename, join } from 'node:path';
import { text as readAll } from 'node:stream/consumers';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { exportOf } from '../../src/export/export.ts';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { speakersOf, unaccountedIn } from '../rig/accounting.ts';
import {
  background,
  bash,
  call,
  inOrder,
  never,
  openDesk,
  readText,
  say,
  USER_HOOKS,
  until,
  WIDE,
} from '../rig/index.ts';
import { expectStateAsNoted } from '../rig/noted-state.ts';

/** `npm run test:differential` plays 200. */
const SEEDS = Number(process.env.SEEDS ?? 2);
const FIRST_SEED = Number(process.env.SEED ?? 1);
const STEPS = 9;

const occurrences = (desk, pattern) => desk.transcripts().map(readText).join('\n').split(pattern).length - 1;

/**
 * Each is played only where `can` allows. `prompts` counts those since the context began, and `isNoticeDue` says that
 * the next resume is sure to tell of a command.
 */
const ACTIONS = {
  prompt: { play: (user, n) => user.ask(n, [bash(`echo out-${n}; exit ${n % 2}`)]) },
  background: {
    async play(user, n) {
      await user.ask(n, [background(`sleep ${600 + n}`)]);
      user.state.isNoticeDue = true;
    },
  },
  escape: {
    async play({ desk, terminal, state }, n) {
      const interruptions = () => occurrences(desk, 'interrupted by user');
      const [before, seen] = [interruptions(), desk.model.turns.length];
      desk.model.script = inOrder(bash(`echo out-${n}`), never);
      await terminal.enter(`request ${n}`);
      await until('the request that hangs', () => desk.model.turns.length === seen + 2);
      terminal.keys('\x1b');
      await until('the interruption', () => interruptions() > before);
      await terminal.idle();
      state.prompts++;
    },
  },
  rewind: {
    can: ({ prompts }) => prompts > 1,
    async play({ terminal, state }) {
      await terminal.rewind();
      state.prompts--;
      state.isNoticeDue = false;
    },
  },
  compact: {
    can: ({ prompts }) => prompts > 0,
    async play({ desk, terminal, state }, n) {
      const count = () => occurrences(desk, '<command-name>/compact');
      const before = count();
      await terminal.enter(`/compact keep this ${n}`);
      await until('the compaction', () => count() > before);
      await terminal.idle();
      state.prompts = 0;
      state.isNoticeDue = false;
    },
  },
  clear: {
    can: ({ prompts }) => prompts > 0,
    async play({ desk, terminal, state }) {
      const before = desk.transcripts().length;
      await terminal.enter('/clear');
      await until('the new session', () => desk.transcripts().length > before);
      state.prompts = 0;
      state.isNoticeDue = false;
    },
  },
  panel: {
    play: (user, n) =>
      user.ask(n, [
        () =>
          user.terminal
            .openAndClosePanel()
            .then(user.checkState)
            .then(() => bash(`echo out-${n}`)),
      ]),
  },
  typeAhead: {
    async play(user, n) {
      const typeAhead = async () => {
        await user.terminal.enter(`typed ahead ${n}`);
        await user.desk.recorded(`"content":"typed ahead ${n}"`);
        return say(`Before ${n}.`);
      };
      await user.ask(n, [typeAhead, () => user.checkState().then(() => bash(`echo out-${n}`))]);
    },
  },
  blocked: {
    async play({ desk, terminal }, n) {
      await terminal.enter(`forbidden ${n}`);
      await desk.recorded(`Original prompt: forbidden ${n}`);
      await terminal.clearInput();
    },
  },
  stopHook: {
    async play(user, n) {
      user.desk.write(join(user.desk.project, 'send-back'), '');
      await user.ask(n, [say(`Too early ${n}.`), () => user.checkState().then(() => bash(`echo out-${n}`))]);
    },
  },
  approve: {
    async play(user, n) {
      const write = call('Write', { file_path: join(user.desk.project, `file-${n}`), content: 'text' });
      await Promise.all([user.ask(n, [write]), user.terminal.approveWith(`never touch prod ${n}`)]);
    },
  },
  shell: {
    async play(user, n) {
      user.desk.model.script = inOrder();
      await user.terminal.runInShell(`echo my own ${n}`);
      await user.desk.recorded(`<bash-stdout>my own ${n}`);
      await user.terminal.idle();
    },
  },
  suspend: { play: ({ terminal }) => terminal.suspendAndResume() },
  resize: { play: async ({ terminal }, n) => terminal.resize(100 + 7 * n, 40 + n) },
  resume: {
    can: ({ prompts }) => prompts > 0,
    async play(user) {
      user.exits.push(await user.terminal.quit());
      const notices = () => occurrences(user.desk, '"role":"user","content":"<task-notification>');
      const before = notices();
      await user.launch('--continue');
      // A notice that is still queued would follow a /clear into the new session.
      if (user.state.isNoticeDue) await until('the notice', () => notices() > before);
      user.state.isNoticeDue = false;
    },
  },
};

/** `route` is `plain`, `launcher` or `enable`. */
async function play(route, names) {
  const desk = await openDesk({ settings: { hooks: USER_HOOKS } });
  const program = route === 'launcher' ? 'claude-safe' : 'claude';
  const isPlain = route === 'plain';
  if (route === 'enable') await desk.json('enable');
  const user = {
    desk,
    terminal: desk.terminal(),
    state: { prompts: 0, isNoticeDue: false },
    exits: [],
    async launch(...args) {
      const before = desk.toolConnections();
      await user.terminal.launch([program, ...args]);
      await until('our tools', () => isPlain || desk.toolConnections() > before);
    },
    checkState: async () => isPlain || expectStateAsNoted(desk),
    async ask(n, steps) {
      desk.model.script = inOrder(...steps, say(`Reply ${n}.`));
      await user.terminal.enter(`request ${n}`);
      await desk.recorded(`Reply ${n}.`);
      await user.terminal.see(`Reply ${n}.`);
      await user.terminal.idle();
      user.state.prompts++;
    },
  };
  const typed = [];
  for (const name of ['enter', 'approveWith', 'runInShell']) {
    const press = user.terminal[name];
    user.terminal[name] = (words) => {
      typed.push(words.replace(/^\/\S* ?/, ''));
      return press(words);
    };
  }
  await user.launch();
  for (const [n, name] of ['prompt', ...names, 'prompt'].entries()) {
    await (ACTIONS[name].can?.(user.state) === false ? ACTIONS.prompt : ACTIONS[name]).play(user, n);
    await user.checkState();
  }
  user.exits.push(await user.terminal.quit());
  if (!isPlain) await expectNothingLeftOut(desk, typed);
  return { exits: user.exits, requests: desk.model.turns.map((turn) => comparable(turn, desk, isPlain)) };
}

/** Whatever the user typed and the model received is in the export and in `search`, as the user's. */
async function expectNothingLeftOut(desk, typed) {
  process.env.HOME = desk.home;
  const paths = desk.transcripts();
  const folders = paths.map((path) => sessionFolder(desk.backups, basename(path, '.jsonl')));
  let exported = '';
  for (const [index, folder] of folders.entries()) {
    const markdown = await readAll((await exportOf([folder], { format: 'md' })).text);
    expect(unaccountedIn(paths[index], markdown)).toEqual([]);
    exported += markdown;
  }
  const received = typed.filter((words) => words && desk.model.turns.some(({ all }) => all.includes(words)));
  expect(received.length).toBeGreaterThan(3);
  for (const words of received) {
    expect(exported).toMatch(new RegExp(`## User.*\\n\\n\`+text\\n.*${words}\\n`));
    expect(await speakersOf(words, folders), words).toContainEqual(expect.stringMatching(/^user/));
  }
}

const OUR_ADDITIONS = [
  /(<system-reminder>\n)?\w+ hook additional context: # claude-safe brief.*?\(End of the claude-safe brief\.\)(\n<\/system-reminder>)?/gs,
  /^- safe:[\w-]+: .*$/gm,
  // Claude Code's own line about our hook, in what /compact printed.
  /\S*PreCompact \["\$CLAUDE_PLUGIN_ROOT"\/hook backup\] completed successfully[^<\n]*/g,
];

/** The one difference that we mean: after a restart a command has stopped under plain Claude Code, and runs on under us. */
const FATE_OF_A_COMMAND = {
  plain: /<status>stopped<.*before the previous session ended/s,
  ours: /<status>running<.*still running under claude-safe/s,
};

/** Such a notice becomes one line for each command that it names. */
function withFatesAlike(text, isPlain) {
  return text.replace(/<task-notification>.*?<\/task-notification>/gs, (notice) =>
    FATE_OF_A_COMMAND[isPlain ? 'plain' : 'ours'].test(notice)
      ? notice.match(/<task-id>(?!__).*?<\/task-id>/g).join('\n')
      : notice,
  );
}

/** A request's tools and lines, without what we add and what differs between any two runs. */
function comparable({ body, tools, system }, desk, isPlain) {
  const texts = (content) =>
    typeof content === 'string'
      ? [content]
      : content.flatMap(
          (block) => block.text ?? (block.content ? texts(block.content) : JSON.stringify([block.name, block.input])),
        );
  const lines = [system, ...body.messages.flatMap(({ content }) => texts(content))]
    .map((text) => OUR_ADDITIONS.reduce((rest, addition) => rest.replace(addition, ''), text))
    .map((text) => withFatesAlike(text, isPlain))
    .join('\n')
    .replaceAll(basename(desk.root), 'DESK')
    .replace(/[0-9a-f]{8}-[0-9a-f-]{27}|toolu_\w+|\bb[a-z0-9]{8}\b|cc[h_]\w*=\S+/g, 'ID')
    .split(/\n|(?=<\/local-command)/)
    .filter((line) => line.trim());
  return { tools: tools.filter((name) => !name.startsWith('mcp__plugin_safe_')).sort(), lines };
}

const sequences = Array.from({ length: SEEDS }, (_, index) => {
  const seed = FIRST_SEED + index;
  return [seed, fc.sample(fc.noBias(fc.constantFrom(...Object.keys(ACTIONS))), { seed, numRuns: STEPS }).join(' ')];
});

// Whatever the seeds give, each of these is played.
sequences.push([0, 'panel typeAhead blocked stopHook approve shell compact']);

it.each(sequences)('is plain Claude Code to the model, with seed %i: %s', (_, names) => compare('launcher', names));
it.each(sequences)('is plain Claude Code to the model after enable, with seed %i: %s', WIDE, (_, names) =>
  compare('enable', names),
);

async function compare(route, names) {
  const [plain, ours] = await Promise.all(['plain', route].map((each) => play(each, names.split(' '))));
  expect(ours.exits).toEqual(plain.exits);
  expect(plain.requests.length).toBeGreaterThan(3);
  for (const [index, request] of plain.requests.entries())
    expect(ours.requests[index], `request ${index}`).toEqual(request);
  expect(ours.requests).toHaveLength(plain.requests.length);
}
