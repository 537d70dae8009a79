// Gives every test an empty home, so that code under test can never reach the real one.
import { mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeEach } from 'vitest';
import { NO_AWS } from './no-aws.ts';

for (const name of Object.keys(process.env)) {
  if (/^(CLAUDE|ANTHROPIC|XDG_|AWS_)/.test(name)) delete process.env[name];
}
Object.assign(process.env, NO_AWS);

const root = realpathSync(mkdtempSync(join(tmpdir(), 'homes-')));
const moveHome = () => {
  process.env.HOME = mkdtempSync(join(root, 'home-'));
};

moveHome();
beforeEach(moveHome);
afterAll(() => rmSync(root, { recursive: true, force: true }));

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });
