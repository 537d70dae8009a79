import { join } from 'node:path';
import { CURRENT, fetchPinned, pinnedClaude } from '../../scripts/pinned-claude.js';

export { CURRENT, fetchPinned, pinnedClaude };
export const OLDEST = '2.1.59';
export const VERSIONS = [CURRENT, OLDEST];

export const PROJECT_ROOT = join(import.meta.dirname, '../..');
export const CLAUDE_SAFE = join(PROJECT_ROOT, 'bin/claude-safe.js');
