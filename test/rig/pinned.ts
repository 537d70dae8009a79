import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

export const CURRENT = '2.1.358';
export const OLDEST = '2.1.59';
export const VERSIONS = [CURRENT, OLDEST];

export const PROJECT_ROOT = join(import.meta.dirname, '../..');
export const CLAUDE_SAFE = join(PROJECT_ROOT, 'bin/claude-safe.js');
const CACHE = join(PROJECT_ROOT, 'node_modules/.cache/claude-code');

/** The program of a version that `fetchPinned` has installed. */
export function pinnedClaude(version: string) {
  const packages = join(CACHE, version, 'node_modules/@anthropic-ai');
  const native = join(packages, `claude-code-${process.platform}-${process.arch}`, 'claude');
  return existsSync(native) ? native : join(packages, 'claude-code/cli.js');
}

export async function fetchPinned(version: string) {
  if (existsSync(join(CACHE, version))) return;
  console.error(`Fetching Claude Code ${version} from npm…`);
  mkdirSync(CACHE, { recursive: true });
  const staging = mkdtempSync(join(CACHE, 'staging-'));
  try {
    writeFileSync(join(staging, 'package.json'), '{}');
    const flags = ['--prefix', staging, '--ignore-scripts', '--no-audit', '--no-fund'];
    await execa('npm', ['install', ...flags, `@anthropic-ai/claude-code@${version}`], { cwd: staging });
    renameSync(staging, join(CACHE, version));
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
