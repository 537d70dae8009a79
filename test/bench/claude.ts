// Plain against wrapped, on real Claude Code.
import { setTimeout as sleep } from 'node:timers/promises';
import { bash, inOrder, say } from '../rig/model.ts';
import { CURRENT, VERSIONS } from '../rig/pinned.ts';
import { until } from '../rig/wait.ts';
import { inPty, inTurn, row, timed, usageOf, withDesk } from './measure.ts';

const PROGRAMS = ['claude', 'claude-safe'];
const IDLE_MS = 30_000;

export async function prompt() {
  for (const version of VERSIONS) {
    await withDesk({ version }, async (desk) => {
      const timeToPrompt = (program) => async () => {
        const start = performance.now();
        const run = inPty(desk, [program]);
        await run.see('❯');
        const ms = performance.now() - start;
        await sleep(500);
        await run.end();
        return ms;
      };
      const [plain, wrapped] = await inTurn(version === CURRENT ? 41 : 7, ...PROGRAMS.map(timeToPrompt));
      row(`Time to the prompt, ${version}`, [wrapped, 'ms against', plain, 'ms'], wrapped / plain, '×', ['≤', 1.3]);
    });
  }
}

export async function turn() {
  for (const version of VERSIONS) {
    await withDesk({ version }, async (desk) => {
      const timeOfTurn = (program) => async () => {
        desk.model.script = inOrder(...Array.from({ length: 40 }, (_, n) => bash(`echo ${n}`)), say('Finished.'));
        const terminal = desk.terminal();
        await terminal.launch([program]);
        await sleep(1500);
        await terminal.type('go');
        const ms = await timed(() => terminal.keys('\r') || terminal.see('Finished.'));
        await terminal.quit();
        desk.model.turns.length = 0;
        return ms;
      };
      const [plain, wrapped] = await inTurn(version === CURRENT ? 7 : 3, ...PROGRAMS.map(timeOfTurn));
      row(
        `A turn of 40 Bash calls, ${version}`,
        [wrapped, 'ms against', plain, 'ms'],
        wrapped / plain,
        '×',
        version === CURRENT ? ['≤', 1.3] : [],
      );
    });
  }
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
  });
}
