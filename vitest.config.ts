import { readFileSync } from 'node:fs';
import { globSync } from 'tinyglobby';
import { defineConfig } from 'vitest/config';
import { LongestFirst } from './test/rig/order.ts';

/** These start so many processes that they would starve any test beside them. */
const CROWDS = 'test/faults/crowds.test.ts';

const holds = (file, pattern) => pattern.test(readFileSync(`${import.meta.dirname}/${file}`, 'utf8'));

/** Merely loading a file takes half a second, so the wide run leaves out those that have nothing for it. */
const isWideRun = process.argv.includes('--tags-filter=wide and !long');
const ALL = globSync('test/**/*.test.ts', { cwd: import.meta.dirname }).filter(
  (file) => !isWideRun || holds(file, /WIDE|onEachReleaseInCi/),
);

function projectOf(file) {
  if (file === CROWDS) return 'crowds';
  // A unit test opens no desk, so it runs neither Claude Code nor the built claude-safe.
  if (/^test\/(e2e|faults|package)\//.test(file) || holds(file, /openDesk/)) return 'programs';
  // Unit tests share a process and its loaded modules, except those that replace a module or the clock.
  return holds(file, /\bvi\.(mock|useFakeTimers)/) ? 'unit-alone' : 'unit';
}

const shared = {
  setupFiles: 'test/rig/isolate.ts',
  // Tests wait for conditions, so these limits only bound a failure.
  testTimeout: Number(process.env.PATIENCE_SECONDS ?? 60) * 3000,
  hookTimeout: 60_000,
  // End-to-end tests often wait for Claude Code, so even a small machine can run a few at once.
  maxWorkers: 4,
  tags: [
    { name: 'wide', description: 'Old releases, other Nodes, real clients and an S3 server.' },
    {
      name: 'long',
      description: 'Wide tests that repeat steps which CI takes on another release or in a shorter form.',
    },
    {
      name: 'slow',
      description: 'Unit tests that take seconds, because they start programs or write hundreds of files.',
    },
  ],
};

const project = (name, options = {}) => ({
  test: { ...shared, ...options, name, include: ALL.filter((file) => projectOf(file) === name) },
});

export default defineConfig({
  test: {
    globalSetup: 'test/rig/prepare.ts',
    sequence: { sequencer: LongestFirst },
    projects: [
      project('unit', { isolate: false }),
      project('unit-alone'),
      project('programs'),
      project('crowds', { sequence: { groupOrder: 1 } }),
    ],
  },
});
