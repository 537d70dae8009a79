import { join } from 'node:path';
import { CURRENT, fetchPinned, pinnedClaude } from '../../scripts/pinned-claude.js';
import { SINCE } from '../../src/claude/versions.ts';

export { CURRENT, fetchPinned, pinnedClaude };
export const OLDEST = '2.1.59';
export const VERSIONS = [CURRENT, OLDEST];

export const PROJECT_ROOT = join(import.meta.dirname, '../..');
export const CLAUDE_SAFE = join(PROJECT_ROOT, 'bin/claude-safe.js');

/** The release before each in the table of gates. Not every number was published. */
export const BEFORE = {
  '2.1.78': '2.1.77',
  '2.1.89': '2.1.87',
  '2.1.186': '2.1.185',
  '2.1.287': '2.1.286',
  '2.1.326': '2.1.325',
};

function aroundGates() {
  const gates = Object.values(SINCE).filter((version) => version !== OLDEST);
  const missing = gates.find((version) => !BEFORE[version]);
  if (missing) throw new Error(`Name the release before ${missing} in ${import.meta.filename}.`);
  return [...new Set(gates.flatMap((version) => [BEFORE[version], version]))];
}

const listed = (variable) => process.env[variable]?.split(/\s+/).filter(Boolean) ?? [];

/** Releases beyond the two pinned ones for the main job; "gates" stands for those on each side of every gate. */
export const MORE_VERSIONS = listed('MORE_VERSIONS').flatMap((name) => (name === 'gates' ? aroundGates() : name));
export const MORE_NODES = listed('MORE_NODES');
