import { join } from 'node:path';
import { expect, it } from 'vitest';
import { runUserHook } from '../../src/handoff/user-hooks.ts';
import { explain } from '../../src/system/errors.ts';
import { openDesk, until } from '../rig/index.ts';
import { processesWith } from '../rig/processes.ts';

async function run(name, source, seconds = 30) {
  const desk = await openDesk();
  return runUserHook(desk.write(join(desk.root, name), source), { n: 41 }, { cwd: desk.root, seconds }).catch(explain);
}

it.each([
  [
    'hook.ts',
    'enum E { One = 1 }\nexport default async ({ n }: { n: number }) => { console.log("{noise"); return String(n + E.One); };',
  ],
  [
    'hook.mjs',
    'await 0;\nexport default ({ n }) => { console.log("{noise"); setInterval(() => {}, 9); return String(n + 1); };',
  ],
])('runs %s, and keeps its printing out of its answer', async (name, source) => {
  expect(await run(name, source)).toEqual({ text: '42', printed: '{noise\n' });
});

it.each([
  ['export default async () => { throw new Error("no luck"); };', 'no luck'],
  ['export default () => { throw new Error("It answered 404."); };', '404\\. The backup'],
  ['export default 5;', 'not a function'],
  ['export default () => process.exit(3);', 'exited with code 3'],
  ['export default (;', 'Unexpected token'],
])('says why %j failed', async (source, reason) => {
  expect(await run('hook.ts', source)).toMatch(new RegExp(`^Your hook .*hook.ts failed: .*${reason}`));
});

it('ends a hook that hangs, with all that it started', async () => {
  const source =
    'import { spawn } from "node:child_process";\nexport default () => { spawn("sleep", ["600"]); for (;;); };';
  expect(await run('hook.mjs', source, 2)).toContain('did not finish within 2 s');
  await until('its processes to end', () => processesWith(`HOME=${process.env.HOME}`).length === 0);
});
