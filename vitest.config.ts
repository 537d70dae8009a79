import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/rig/order.ts';

/** These start so many processes that they would starve any test beside them. */
const CROWDS = 'test/faults/crowds.test.ts';

const ALL = globSync('test/**/*.test.ts', { cwd: import.meta.dirname, ignore: [CROWDS] });
/** A unit test opens no desk, so it runs neither Claude Code nor the built claude-safe. */
const isUnit = (file) =>
  !/^test\/(e2e|faults|package)\//.test(file) &&
  !readFileSync(`${import.meta.dirname}/${file}`, 'utf8').includes('openDesk');

const shared = {
  setupFiles: 'test/rig/isolate.ts',
  // Tests wait for conditions, so these limits only bound a failure.
  testTimeout: Number(process.env.PATIENCE_SECONDS ?? 60) * 3000,
  hookTimeout: 60_000,
  // End-to-end tests often wait for Claude Code, so even a small machine can run a few at once.
  maxWorkers: 4,
  tags: [{ name: 'wide', description: 'Old releases, other Nodes, real clients, an S3 server and long runs.' }],
};

export default defineConfig({
  test: {
    globalSetup: 'test/rig/prepare.ts',
    sequence: { sequencer: LongestFirst },
    projects: [
      { test: { ...shared, name: 'unit', include: ALL.filter(isUnit) } },
      { test: { ...shared, name: 'programs', include: ALL.filter((file) => !isUnit(file)) } },
      { test: { ...shared, name: 'crowds', include: [CROWDS], sequence: { groupOrder: 1 } } },
    ],
  },
});
