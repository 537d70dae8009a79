import { expect, it, onTestFinished } from 'vitest';
import { PtyHost } from '../../src/terminal/host.ts';
import { kill, scratchDir } from '../rig/index.ts';

/** As under a debugger or a CPU limiter, each stop is undone from outside, sometimes while our shell is looking at it. */
const STOPS_AND_GOES_ON = `
(while kill -CONT $$; do for ((n = RANDOM % 300; n > 0; n--)); do :; done; done) &
for ((stops = 0; stops < 500; stops++)); do kill -STOP $$; done
echo survived
wait`;

it('does not take a stop that is already over for the end of the program', async () => {
  const dir = scratchDir();
  const host = new PtyHost(dir, { columns: 80, rows: 24 });
  const { pid, exited, keyboard } = host.start({
    file: '/bin/bash',
    args: ['-c', STOPS_AND_GOES_ON],
    env: { PATH: '/usr/bin:/bin', HOME: dir },
    cwd: dir,
  });
  onTestFinished(async () => {
    kill(-(await pid));
    await exited;
  });
  const said = new Promise((resolve) => keyboard.onOutput((bytes) => resolve(String(bytes).trim())));
  expect(await Promise.race([said, exited])).toBe('survived');
});
