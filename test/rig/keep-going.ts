// What the tests of --keep-going share.
import { join } from 'node:path';
import { readText } from './desk.ts';
import { OLDEST } from './pinned.ts';
import { until } from './wait.ts';

export const isRestart = ({ last }) => last.includes('was started again. Carry on');
export const kindsIn = async (desk, id) =>
  (await desk.journal(id)).map(({ kind, reason }) => (reason ? `${kind}:${reason}` : kind));

// The oldest version would itself retry for minutes.
export const withoutOwnRetries = (version) => (version === OLDEST ? { CLAUDE_CODE_MAX_RETRIES: '0' } : {});

/** Gives the user a `run-needs-you` hook, and returns the function that waits for a call of it. */
export function phone(desk) {
  const calls = desk.write(join(desk.root, 'calls'), '');
  desk.write(
    join(desk.home, '.claude/hooks/run-needs-you.ts'),
    `import fs from 'node:fs';\nexport default ({ reason }) => fs.appendFileSync('${calls}', reason + ' ');`,
  );
  return (reason) => until(`a call for ${reason}`, () => readText(calls).includes(reason) && readText(calls).trim());
}
