// Plain against wrapped, on real Claude Code.

import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { filesUnder, readJson } from '../rig/desk.ts';
import { bash, inOrder, say } from '../rig/model.ts';
import { CURRENT, OLDEST, VERSIONS } from '../rig/pinned.ts';
import { until } from '../rig/wait.ts';
import { inPty, inTurn, median, row, timed, usageOf, withDesk } from './measure.ts';
import { largeSession } from './storage.ts';

const PROGRAMS = ['claude', 'claude-safe'];
const IDLE_MS = 30_000;

export async function timeToPrompt(desk, argv) {
  const start = performance.now();
  const run = inPty(desk, argv);
  await run.see('❯');
  const ms = performance.now() - start;
  await sleep(500);
  await run.end();
  return ms;
}

async function comparePrompts(desk, measure, { rounds = 41, args = [], target }) {
  const [plain, wrapped] = await inTurn(
    rounds,
    ...PROGRAMS.map((program) => () => timeToPrompt(desk, [program, ...args])),
  );
  row(measure, [wrapped, 'ms against', plain, 'ms'], wrapped / plain, '×', target && ['≤', target]);
}

/** A session that Claude Code wrote in a terminal, as `--continue` wants it. */
async function converse(desk) {
  const terminal = await desk.launch();
  await terminal.enter('hello');
  await desk.recorded('Nothing more.');
  await terminal.quit();
}

export async function prompt() {
  await withDesk({}, (desk) => comparePrompts(desk, 'Time to the prompt', { target: 1.25 }));
  await withDesk({ config: { resume: 'never' } }, (desk) =>
    comparePrompts(desk, 'The same with a settings file', { target: 1.25 }),
  );
  await withDesk({}, async (desk) => {
    await converse(desk);
    await comparePrompts(desk, 'The same with `--continue`', { args: ['--continue'], target: 1.25 });
  });
  await withDesk({}, async (desk) => {
    await desk.print('a launch, for its plugin');
    const plugin = [
      'claude',
      `--plugin-dir=${filesUnder(desk.plugins)
        .find((path) => path.endsWith('/prefix'))
        .replace(/\/prefix$/, '')}`,
    ];
    // A run folder with no owner keeps the plugin from starting a supervisor.
    const [plain, loaded] = await inTurn(
      41,
      ...[['claude'], [`CLAUDE_SAFE_RUN_DIR=${desk.tmp}`, ...plugin]].map((argv) => () => timeToPrompt(desk, argv)),
    );
    row('The same for our plugin alone, with no launcher', [loaded, 'ms against', plain, 'ms'], loaded / plain, '×');
  });
  await withDesk({ version: OLDEST }, (desk) => comparePrompts(desk, `Time to the prompt, ${OLDEST}`, { rounds: 7 }));
}

export function resume() {
  return withDesk({}, async (desk) => {
    const { talk, append } = largeSession(desk, 300);
    append(talk.boundary(), talk.user('a summary', { isCompactSummary: true }), talk.user('go on'), talk.reply('done'));
    await desk.json('backup');
    await desk.run(['sync']);
    await comparePrompts(desk, '`--continue` on 300 MB already backed up', {
      rounds: 21,
      args: ['--continue'],
      target: 1.5,
    });
  });
}

export function print() {
  return withDesk({}, (empty) =>
    withDesk({}, async (full) => {
      const { id } = await full.json('tasks', 'run', 'true');
      await full.safe('tasks', 'wait', id);
      const record = readJson(join(full.state, 'tasks', `${id}.json`));
      for (let n = 0; n < 10_000; n++)
        full.write(join(full.state, 'tasks', `b${n}.json`), {
          ...record,
          key: `b${n}`,
          id: `b${n}`,
          sessionId: `s${n % 500}`,
          reported: true,
        });
      const [none, many] = await inTurn(
        21,
        ...[empty, full].map((desk) => () => timed(() => desk.safe('-p', 'say something'))),
      );
      row('A `-p` run with 10,000 ended tasks, against none', [many, 'ms against', none, 'ms'], many / none, '×', [
        '≤',
        1.1,
      ]);
    }),
  );
}

const fortyCalls = () => inOrder(...Array.from({ length: 40 }, (_, n) => bash(`echo ${n}`)), say('Finished.'));

export async function timeOfBashTurn(desk, argv) {
  desk.model.script = fortyCalls();
  const terminal = desk.terminal();
  await terminal.launch(argv);
  await sleep(1500);
  await terminal.type('go');
  const ms = await timed(() => terminal.keys('\r') || terminal.see('Finished.'));
  await terminal.quit();
  desk.model.turns.length = 0;
  return ms;
}

export async function turn() {
  for (const version of VERSIONS) {
    await withDesk({ version }, async (desk) => {
      const timeOfTurn = (program) => () => timeOfBashTurn(desk, [program]);
      const [plain, wrapped] = await inTurn(version === CURRENT ? 21 : 3, ...PROGRAMS.map(timeOfTurn));
      row(
        `A turn of 40 Bash calls, ${version}`,
        [wrapped, 'ms against', plain, 'ms'],
        wrapped / plain,
        '×',
        version === CURRENT ? ['≤', 1.2] : [],
      );
    });
  }
}

/** Under -p: the turn alone, from the first request to the last, and the whole run with its start and its exit. */
export function printedTurn() {
  return withDesk({}, async (desk) => {
    const turns = PROGRAMS.map(() => []);
    const timeOfRun = (program, index) => async () => {
      const [script, requestedAt] = [fortyCalls(), []];
      desk.model.script = (request) => requestedAt.push(performance.now()) && script(request);
      desk.model.turns.length = 0;
      const ms = await timed(() => desk.run([program, '-p', 'go'], { reject: true }));
      turns[index].push(requestedAt.at(-1) - requestedAt[0]);
      return ms;
    };
    const runs = await inTurn(21, ...PROGRAMS.map(timeOfRun));
    for (const [measure, [plain, wrapped]] of [
      ['A turn of 40 Bash calls under `-p`', turns.map((times) => median(times.slice(1)))],
      ['The same with the start and the exit', runs],
    ])
      row(measure, [wrapped, 'ms against', plain, 'ms'], wrapped / plain, '×', ['≤', 1.3]);
  });
}

export function idle() {
  return withDesk({}, async (desk) => {
    const terminal = await desk.launch();
    const { supervisor } = await desk.liveRun();
    let done = 0;
    const compact = async (times) => {
      for (const end = done + times; done < end; done++) {
        desk.model.script = inOrder(say(`Reply ${done}.`));
        await terminal.enter(`prompt ${done}`);
        await terminal.see(`Reply ${done}.`);
        await terminal.enter('/compact');
        await until('the compaction', () => terminal.text().includes(`Saved snapshot ${done + 1} (`));
        desk.model.turns.length = 0;
      }
    };
    const rest = async () => {
      await sleep(10_000);
      const before = usageOf(supervisor.pid);
      await sleep(IDLE_MS);
      const after = usageOf(supervisor.pid);
      return { rss: after.rss, percent: (100 * (after.cpuMs - before.cpuMs)) / IDLE_MS };
    };
    await compact(10);
    const early = await rest();
    await compact(100);
    const late = await rest();
    row('Idle supervisor, CPU', ['over', IDLE_MS / 1000, 's'], late.percent, '%', ['≤', 0.5]);
    row('Idle supervisor, memory', ['resident, after 110 compactions'], late.rss, ' MB', ['≤', 90]);
    row('Memory over 100 compactions', [early.rss, 'MB, then', late.rss, 'MB'], late.rss / early.rss, '×', ['≤', 1.1]);
    await compact(100);
    const last = await rest();
    row('Memory over the next 100', [late.rss, 'MB, then', last.rss, 'MB'], last.rss / late.rss, '×', ['≤', 1.1]);
  });
}

export function backgroundSessions() {
  return withDesk({}, async (desk) => {
    for (let n = 0; n < 10; n++) await desk.safe('--bg', `job ${n}`);
    await until(
      'all to be saved',
      async () => (await desk.json('sessions')).filter(({ state }) => state === 'idle').length === 10,
    );
    await sleep(5000);
    const pids = desk
      .processes()
      .flatMap(({ pid, command }) => (command.includes('claude-safe supervisor') ? pid : []));
    const before = pids.map(usageOf);
    await sleep(IDLE_MS);
    const after = pids.map(usageOf);
    const cpu = median(after.map(({ cpuMs }, index) => (100 * (cpuMs - before[index].cpuMs)) / IDLE_MS));
    row(
      'The idle supervisor of a background session',
      ['one of', pids.length, 'and', cpu, '% of a core'],
      median(after.map(({ rss }) => rss)),
      ' MB',
    );
  });
}
