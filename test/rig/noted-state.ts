import { join } from 'node:path';
import { postTo } from '../../src/protocol/transport.ts';
import { readJson } from './desk.ts';
import { until } from './wait.ts';

/** Our word for each status in Claude Code's note. */
const ACTIVITY = { busy: 'working', waiting: 'needs-you', idle: 'idle', shell: 'idle' };

/** Waits until our live state agrees with what Claude Code says of itself. */
export async function expectStateAsNoted(desk) {
  const { dir, claude } = await desk.liveRun();
  const latest = {};
  await until(
    () => `our state to agree with Claude Code's note: ${JSON.stringify(latest)}`,
    async () => {
      latest.ours = JSON.parse(await postTo(dir, '/status')).activity;
      latest.noted = readJson(join(desk.home, '.claude/sessions', `${claude.pid}.json`)).status;
      return latest.ours === ACTIVITY[latest.noted];
    },
  );
}
