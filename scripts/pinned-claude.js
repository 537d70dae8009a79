// Releases of Claude Code, and of the programs that host it, from npm. They are kept in node_modules, for `npm start`
// and the tests.
import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { execa } from 'execa';

export const CURRENT = '2.1.358';

const CACHE = join(import.meta.dirname, '../node_modules/.cache');

/** The Agent SDK, and the adapter through which Zed and other editors run Claude Code. */
const HOSTS = { '@anthropic-ai/claude-agent-sdk': '0.3.358', '@agentclientprotocol/claude-agent-acp': '0.117.1' };

/** The folder in which `fetchHosts` installs them. */
export const HOSTS_DIR = join(CACHE, 'hosts', Object.values(HOSTS).join('-'));

/** The program of a version that `fetchPinned` has installed. */
export function pinnedClaude(version) {
  const packages = join(CACHE, 'claude-code', version, 'node_modules/@anthropic-ai');
  const native = join(packages, `claude-code-${process.platform}-${process.arch}`, 'claude');
  return existsSync(native) ? native : join(packages, 'claude-code/cli.js');
}

export function fetchPinned(version) {
  return install(join(CACHE, 'claude-code', version), [`@anthropic-ai/claude-code@${version}`]);
}

export function fetchHosts() {
  return install(
    HOSTS_DIR,
    Object.entries(HOSTS).map((entry) => entry.join('@')),
  );
}

async function install(dir, packages) {
  if (existsSync(dir)) return;
  console.error(`Fetching ${packages.join(' and ')} from npm…`);
  mkdirSync(dirname(dir), { recursive: true });
  const staging = mkdtempSync(join(dirname(dir), 'staging-'));
  try {
    writeFileSync(join(staging, 'package.json'), '{}');
    const flags = ['--prefix', staging, '--ignore-scripts', '--no-audit', '--no-fund'];
    await execa('npm', ['install', ...flags, ...packages], { cwd: staging });
    renameSync(staging, dir);
  } finally {
    rmSync(staging, { recursive: true, force: true });
  }
}
