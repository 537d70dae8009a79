// Releases of Claude Code from npm, kept in node_modules, for `npm start` and the tests.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';

export const CURRENT = '2.1.358';

const CACHE = join(import.meta.dirname, '../node_modules/.cache/claude-code');

/** The program of a version that `fetchPinned` has installed. */
export function pinnedClaude(version) {
  const packages = join(CACHE, version, 'node_modules/@anthropic-ai');
  const native = join(packages, `claude-code-${process.platform}-${process.arch}`, 'claude');
  return existsSync(native) ? native : join(packages, 'claude-code/cli.js');
}

export async function fetchPinned(version) {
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
