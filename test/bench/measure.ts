import { readFileSync } from 'node:fs';
import pty from 'node-pty';
import { createDesk } from '../rig/desk.ts';

export const median = (values) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];

export async function timed(work) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Runs the contenders in turn, after a round to warm up, so that a change in the machine's load meets them alike. */
export async function inTurn(rounds, ...contenders) {
  const results = contenders.map(() => []);
  for (let round = 0; round <= rounds; round++) {
    for (const [index, contender] of contenders.entries()) results[index].push(await contender());
  }
  return results.map((values) => median(values.slice(1)));
}

export async function withDesk(options, work) {
  const desk = await createDesk(options);
  try {
    return await work(desk);
  } finally {
    await desk.close();
  }
}

/** A program alone in a pty, with no screen to render. `see` resolves the moment that the text arrives. */
export function inPty(desk, [file, ...args]) {
  const child = pty.spawn('/usr/bin/env', [file, ...args], { env: desk.env, cwd: desk.project, cols: 160, rows: 50 });
  const exited = new Promise((resolve) => child.onExit(resolve));
  // Every terminal answers this query, and a program may wait for it.
  child.onData((data) => data.includes('\x1b[c') && child.write('\x1b[?62;22c'));
  const see = (text) =>
    new Promise((resolve) => {
      let tail = '';
      const listener = child.onData((data) => {
        if ((tail + data).includes(text)) resolve(listener.dispose());
        tail = data.slice(-text.length);
      });
    });
  return { child, see, exited, end: () => Promise.all([exited, child.kill('SIGTERM')]) };
}

/** Linux only. */
export function usageOf(pid) {
  const megabytes = (field) =>
    (Number(new RegExp(`${field}:\\s+(\\d+)`).exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1]) * 1024) / 1e6;
  const [user, system] = readFileSync(`/proc/${pid}/stat`, 'utf8').split(') ')[1].split(' ').slice(11, 13).map(Number);
  return { rss: megabytes('VmRSS'), peak: megabytes('VmHWM'), cpuMs: (user + system) * 10 };
}

const format = (value) => Number(value.toPrecision(3));

/** One row of the table. A target is `['≤', 1.3]` or `['≥', 20]`. */
export function row(measure, detail, value, unit, [relation, target] = []) {
  const isMet = relation === '≥' ? value >= target : value <= target;
  const figures = detail.map((part) => (typeof part === 'number' ? format(part) : part)).join(' ');
  const verdict = relation ? `${relation} ${target}${unit} | ${isMet ? 'met' : '**missed**'}` : ' | ';
  console.log(`| ${measure} | ${figures} | ${format(value)}${unit} | ${verdict} |`);
}
