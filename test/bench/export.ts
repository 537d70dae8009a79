import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { buildRelease, install, LAST_RELEASE } from '../rig/earlier-releases.ts';
import { longSession } from '../rig/long-session.ts';
import { inTurn, row, timed, usageOf, withDesk } from './measure.ts';
import { largeSession } from './storage.ts';

const pageMegabytes = (desk) => statSync(join(desk.project, 'run.html')).size / 1e6;

export function exportCpu() {
  return withDesk({}, (ours) =>
    withDesk({}, async (released) => {
      await buildRelease(LAST_RELEASE);
      await install(released, LAST_RELEASE);
      const contenders = [];
      for (const desk of [ours, released]) {
        const { folder } = longSession({ calls: 6500, compactions: 48, home: desk.home, cwd: desk.project });
        await desk.json('backup');
        contenders.push(async () => {
          // Each export is the session's first, with no sums kept from an earlier one.
          rmSync(join(folder.transcript, 'account.json'), { force: true });
          const script = 'TIMEFORMAT="%U %S"; time claude-safe export --out run.html';
          const [user, system] = (await desk.run(['bash', '-c', script], { reject: true })).stderr.split(' ');
          return Number(user) + Number(system);
        });
      }
      const [now, before] = await inTurn(5, ...contenders);
      const figures = [now, 's against', before, 's, for', pageMegabytes(ours), 'MB against', pageMegabytes(released)];
      row('CPU of an HTML export of 30 MB, against the last release', figures, now / before, '×', ['≤', 0.67]);
    }),
  );
}

export function exportMemory() {
  return withDesk({}, async (desk) => {
    largeSession(desk, 300);
    await desk.safe('backup');
    for (const [flags, title] of [
      [[], 'Peak memory of an HTML export of 300 MB'],
      [['--redact'], 'The same with `--redact`'],
      [['--full'], 'The same with `--full`'],
    ]) {
      const run = desk.run(['claude-safe', 'export', '--out', 'run.html', ...flags], { reject: true });
      let peak = 0;
      const ms = await timed(async () => {
        while (run.exitCode === null && existsSync(`/proc/${run.pid}/exe`)) {
          peak = usageOf(run.pid).peak;
          await sleep(20);
        }
        await run;
      });
      row(title, [ms / 1000, 's, for a page of', pageMegabytes(desk), 'MB'], peak, ' MB', ['≤', 300]);
    }
  });
}
