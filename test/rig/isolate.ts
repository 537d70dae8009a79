// Gives every test an empty home, so that code under test can never reach the real one.
import { mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { afterAll, beforeEach, inject, vi } from 'vitest';
import { NO_AWS } from './no-aws.ts';

for (const name of Object.keys(process.env)) {
  if (/^(CLAUDE|ANTHROPIC|XDG_|AWS_)/.test(name)) delete process.env[name];
}
Object.assign(process.env, NO_AWS);

const env = { ...process.env };
const moveHome = () => {
  process.env.HOME = mkdtempSync(join(inject('homes'), 'home-'));
};

moveHome();
beforeEach(moveHome);
// The next file may run in the same process.
afterAll(() => {
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (name !== 'HOME') delete process.env[name];
  Object.assign(process.env, { ...env, HOME: process.env.HOME });
});

fc.configureGlobal({ seed: Number(process.env.SEED ?? 1) });
