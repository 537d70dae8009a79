// The relay against tmux, each around the same small child.

import { join } from 'node:path';
import { fakeProgram } from '../rig/fake-child.ts';
import { inPty, inTurn, median, row, timed, withDesk } from './measure.ts';

const BULK_BYTES = 50e6;

export const echoingChild = (desk) => fakeProgram(desk, '#!/bin/sh\nstty raw -echo; echo ready; exec cat\n');

function contenders(desk, child) {
  return [
    [
      'tmux',
      '-u',
      '-S',
      join(desk.root, 'tmux'),
      '-f',
      desk.write(join(desk.root, 'tmux.conf'), 'set -g status off\n'),
      'new-session',
      child,
    ],
    ['claude-safe', '--claude-path', child],
  ];
}

/** The time that each key takes to come back, typing a key every 5 ms for as long as `goesOn` says. */
export async function echoTimes(run, goesOn) {
  const times = [];
  while (goesOn(times.length)) {
    const echoed = run.see('§');
    times.push(await timed(() => run.child.write('§') || echoed));
    await new Promise((resolve) => setTimeout(resolve, 5));
  }
  return times;
}

export function echo() {
  return withDesk({}, async (desk) => {
    const medianEcho = (argv) => async () => {
      const run = inPty(desk, argv);
      await run.see('ready');
      const times = await echoTimes(run, (count) => count < 500);
      await desk.run(['tmux', '-S', join(desk.root, 'tmux'), 'kill-server']);
      await run.end();
      return median(times);
    };
    const [tmux, ours] = await inTurn(5, ...contenders(desk, echoingChild(desk)).map(medianEcho));
    row('Keystroke echo, median', [ours, "ms against tmux's", tmux, 'ms'], ours / tmux, '×', ['≤', 1.5]);
  });
}

export function bulk() {
  return withDesk({}, async (desk) => {
    const line = `\x1b[32mok\x1b[0m ${'some output '.repeat(8)}\n`;
    desk.write(join(desk.project, 'bulk'), line.repeat(BULK_BYTES / line.length));
    const child = fakeProgram(desk, '#!/bin/sh\necho ready; read go; cat bulk; echo FINISHED; read bye\n');
    const rate = (argv) => async () => {
      const run = inPty(desk, argv);
      await run.see('ready');
      const ms = await timed(() => run.child.write('\r') || run.see('FINISHED'));
      run.child.write('\r');
      await run.exited;
      return BULK_BYTES / ms / 1000;
    };
    const [tmux, ours] = await inTurn(5, ...contenders(desk, child).map(rate));
    row('Bulk output with the tee on', [ours, "MB/s against tmux's", tmux, 'MB/s'], ours / tmux, '×', ['≥', 1]);
  });
}
