import { existsSync } from 'node:fs';
import { rm, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { type Policy, readPolicy } from '../claude/cli/policy.ts';
import { findClaude, installedVersion, isAtLeast, OLDEST_SUPPORTED } from '../claude/cli/program.ts';
import { MODULE_SINCE } from '../claude/hooks/config.ts';
import { expectsModule } from '../claude/hooks/module-memory.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { backupRoot, ensureBackupDir } from '../store/backup-dir.ts';
import { createRunDir, removeRunDir } from '../store/run-dir.ts';
import { WITHOUT_HOOKS } from '../supervisor/parts/witness.ts';
import { explain, SafeError } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { abbreviateHome, configFile, ownVersion, stateDir } from '../system/fs/paths.ts';
import { runProgram } from '../system/process/run-program.ts';
import { formatBytes } from '../system/text/format.ts';

const VERSION_MS = 20_000;
const LOW_SPACE_BYTES = 1e9;

type Result = { state: 'ok' | 'warning' | 'problem'; detail: string; cure: string | null };
export type Finding = { name: string } & Result;

const ok = (detail: string): Result => ({ state: 'ok', detail, cure: null });
const warning = (detail: string, cure: string): Result => ({ state: 'warning', detail, cure });

export async function diagnose(flags: Partial<Settings>, cwd: string): Promise<Finding[]> {
  const findings: Finding[] = [];
  const check = async (name: string, probe: () => Promise<Result>): Promise<void> => {
    findings.push({ name, ...(await probe().catch(asProblem)) });
  };
  let settings: Partial<Settings> = flags;
  let program: string | undefined;
  const policy = await readPolicy();

  await check('claude-safe', async () => ok(`${ownVersion()} on Node ${process.versions.node}`));
  await check('settings', async () => {
    settings = await loadSettings(flags);
    return ok(existsSync(configFile()) ? `valid (${abbreviateHome(configFile())})` : 'valid');
  });
  await check('Claude Code', () => {
    program = findClaude(settings.claudePath);
    return checkClaude(program, cwd);
  });
  await check('pty', checkPty);
  const { backupDir } = settings;
  if (backupDir) await check('backup folder', () => checkBackupDir(backupDir));
  await check('state folder', () => checkFolder(stateDir()));
  await check('socket', checkSocket);
  await check('hooks', async () => checkHooks(policy, settings));
  if (program && findings.at(-1)?.state === 'ok') findings.push({ name: 'module', ...checkModule(program, policy) });
  return findings;
}

function asProblem(error: unknown): Result {
  if (error instanceof SafeError) return { state: 'problem', detail: error.message, cure: error.hint ?? null };
  return { state: 'problem', detail: explain(error), cure: null };
}

async function checkClaude(program: string, cwd: string): Promise<Result> {
  const { stdout } = await runProgram(program, ['--version'], { cwd, timeoutMs: VERSION_MS });
  const version = /\d+\.\d+\.\d+/.exec(stdout)?.[0];
  if (!version)
    throw new SafeError('NO_VERSION', `${program} --version prints no version.`, {
      hint: 'Reinstall Claude Code, or correct --claude-path.',
    });
  if (isAtLeast(version, OLDEST_SUPPORTED)) return ok(`${version} (${abbreviateHome(program)})`);
  throw new SafeError('TOO_OLD', `${version} is older than ${OLDEST_SUPPORTED}.`, { hint: 'Run: claude update' });
}

async function checkPty(): Promise<Result> {
  try {
    await (await import('../terminal/probe.ts')).probePty();
    return ok('works');
  } catch (cause) {
    throw new SafeError('NO_PTY', explain(cause), {
      hint: 'Reinstall claude-safe, and see that bash is installed. Until then nothing is recorded.',
      cause,
    });
  }
}

function checkBackupDir(backupDir: string): Promise<Result> {
  ensureBackupDir(backupDir);
  return checkFolder(backupRoot(backupDir));
}

async function checkFolder(dir: string): Promise<Result> {
  const probe = join(dir, `.claude-safe-${process.pid}-0.tmp`);
  await makePrivateDir(dir);
  await writeDurably(probe, 'probe');
  await rm(probe);
  const { bavail, bsize } = await statfs(dir);
  const detail = `${abbreviateHome(dir)} (${formatBytes(bavail * bsize)} free)`;
  return bavail * bsize < LOW_SPACE_BYTES
    ? warning(detail, 'Free some space; "claude-safe prune" may help.')
    : ok(detail);
}

async function checkSocket(): Promise<Result> {
  const dir = createRunDir();
  try {
    (await listenOn(dir)).close();
    return ok('works');
  } finally {
    removeRunDir(dir);
  }
}

function checkHooks({ pluginsForbiddenBy, hooksOffBy }: Policy, { plugin }: Partial<Settings>): Result {
  const reason = pluginsForbiddenBy ?? hooksOffBy ?? (plugin === false ? 'our "plugin" setting' : undefined);
  if (!reason) return ok('allowed; "claude-safe status" shows whether they fire in a live session');
  return warning(`off by ${reason}. ${WITHOUT_HOOKS}`, 'Change that setting, or ask your administrator to.');
}

function checkModule(program: string, { moduleOffBy }: Policy): Result {
  const version = installedVersion(program);
  const instead = 'Tool calls are slower, and compaction on request is typed.';
  if (moduleOffBy) return warning(`off by ${moduleOffBy}. ${instead}`, 'Ask your administrator to allow it.');
  if (expectsModule(program, version)) return ok('available, so compaction on request needs no keystroke');
  return warning(
    `not known to load. ${instead}`,
    `It needs Claude Code ${MODULE_SINCE} or later, and is used once it has been seen to load.`,
  );
}
