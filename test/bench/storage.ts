import { randomBytes } from 'node:crypto';
import { existsSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { filesUnder, readJson } from '../rig/desk.ts';
import { madeUpSession } from '../rig/transcripts.ts';
import { until } from '../rig/wait.ts';
import { inPty, inTurn, median, row, timed, usageOf, withDesk } from './measure.ts';
import { echoingChild, echoTimes } from './relay.ts';

/** Tool calls with 20 kB results, and a 13 MB line in every 75 MB. */
export function largeSession(desk, megabytes) {
  const session = madeUpSession({ home: desk.home, cwd: desk.project });
  const { talk, append, path } = session;
  const text = (bytes) => randomBytes((bytes * 3) / 4).toString('base64');
  append(talk.user('the request'));
  for (let n = 0; statSync(path).size < megabytes * 1e6; n++) {
    append(talk.call(`t${n}`, 'Bash', { command: 'ls' }), talk.result(`t${n}`, text(n % 3000 === 100 ? 13e6 : 20_000)));
  }
  return session;
}

export function snapshot() {
  return withDesk({}, async (desk) => {
    // The mirror runs in this process, and notes its backup folder in the home that it finds.
    process.env.XDG_STATE_HOME = join(desk.home, '.local/state');
    const sessions = [75, 750].map((megabytes) => largeSession(desk, megabytes));
    const mirrors = sessions.map(({ folder, path }) => new Mirror({ folder, source: { transcriptPath: path } }));
    for (const mirror of mirrors) await mirror.save();
    await desk.run(['sync']);
    const snapshotOf = (index) => () => {
      sessions[index].append(sessions[index].talk.reply('x'.repeat(100_000)));
      return timed(() => mirrors[index].save({ snapshot: 'manual' }));
    };
    const copy = join(desk.root, 'copy');
    const fullCopy = async () => {
      const ms = await timed(() =>
        desk.run(['sh', '-c', 'cp --reflink=never "$0" "$1" && sync "$1"', sessions[0].path, copy]),
      );
      rmSync(copy);
      await desk.run(['sync']);
      return ms;
    };
    const [small, large] = await inTurn(19, snapshotOf(0), snapshotOf(1));
    const [cp] = await inTurn(9, fullCopy);
    row('Snapshot of 100 KB more, 750 MB against 75 MB', [large, 'ms against', small, 'ms'], large / small, '×', [
      '≤',
      1.2,
    ]);
    row('`cp` plus fsync against a snapshot, at 75 MB', [cp, 'ms against', small, 'ms'], cp / small, '×', ['≥', 20]);
    const onDisk = filesUnder(sessions[0].folder.path).reduce((sum, file) => sum + statSync(file).blocks * 512, 0);
    row(
      'Twenty snapshots on disk, against the transcript',
      [onDisk / 1e6, 'MB'],
      onDisk / statSync(sessions[0].path).size,
      '×',
      ['≤', 1.05],
    );
    for (const mirror of mirrors) await mirror.close();
  });
}

export function large() {
  return withDesk({}, async (desk) => {
    const { id, folder } = largeSession(desk, 750);
    const run = inPty(desk, ['claude-safe', '--claude-path', echoingChild(desk), '--resume', id]);
    await run.see('ready');
    const start = performance.now();
    const times = await echoTimes(
      run,
      () => !['index.json', 'digest.json'].every((name) => existsSync(join(folder.transcript, name))),
    );
    const seconds = (performance.now() - start) / 1000;
    row(
      'Supervisor on a 750 MB transcript with 13 MB lines',
      ['peak, over a first copy and read of', seconds, 's'],
      usageOf(run.child.pid).peak,
      ' MB',
      ['≤', 150],
    );
    const slowest = times.toSorted((a, b) => b - a);
    row(
      'Keystroke echo meanwhile, 99th percentile',
      ['median', median(times), 'ms, worst', slowest[0], 'ms'],
      slowest[Math.floor(times.length / 100)],
      ' ms',
      ['≤', 5],
    );
    await run.end();
    const small = largeSession(desk, 1);
    await desk.safe('backup', small.id);
    const [ofLarge, ofSmall] = await inTurn(
      5,
      ...[id, small.id].map((each) => () => timed(() => desk.json('handoff', each))),
    );
    row('The brief at 750 MB against 1 MB', [ofLarge, 'ms against', ofSmall, 'ms'], ofLarge / ofSmall, '×', ['≤', 1.2]);
  });
}

export function tasks() {
  return withDesk({}, async (desk) => {
    const { id } = await desk.json('tasks', 'run', 'sleep 600');
    const recordOf = (key) => join(desk.state, 'tasks', `${key}.json`);
    const record = await until('the keeper', () => readJson(recordOf(id)).process && readJson(recordOf(id)));
    for (let n = 1; n < 1000; n++)
      desk.write(recordOf(`b${n}`), { ...record, key: `b${n}`, id: `b${n}`, status: 'completed', exitCode: 0 });
    const [bare, list] = await inTurn(
      15,
      ...[
        ['node', '-e', ''],
        ['claude-safe', 'tasks', 'list'],
      ].map((argv) => () => timed(() => desk.run(argv))),
    );
    row('`tasks list` with 1,000 records, against bare Node', [list, 'ms against', bare, 'ms'], list / bare, '×', [
      '≤',
      5,
    ]);
    await sleep(10_000);
    const before = usageOf(record.watcher.pid);
    await sleep(10_000);
    const after = usageOf(record.watcher.pid);
    row('Idle keeper, CPU', ['over 10 s'], after.cpuMs - before.cpuMs, ' ms', ['≤', 0]);
    row('Idle keeper, memory', ['resident'], after.rss, ' MB', ['≤', 50]);
  });
}

export function sessions() {
  return withDesk({}, async (desk) => {
    for (let n = 0; n < 2000; n++) {
      const { talk, append } = madeUpSession({ home: desk.home, cwd: desk.project });
      append(talk.user(`request number ${n}`), talk.reply('done'));
    }
    await desk.json('backup', '--all');
    const [bare, list] = await inTurn(
      15,
      ...[
        ['node', '-e', ''],
        ['claude-safe', 'sessions'],
      ].map((argv) => () => timed(() => desk.run(argv))),
    );
    row('`sessions` with 2,000 sessions, against bare Node', [list, 'ms against', bare, 'ms'], list / bare, '×', [
      '≤',
      5,
    ]);
  });
}
