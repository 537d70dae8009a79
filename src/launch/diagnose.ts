import { existsSync } from 'node:fs';
import { rm, statfs } from 'node:fs/promises';
import { join } from 'node:path';
import { askVersion, rememberVersion } from '../claude/cli/capabilities.ts';
import { type Policy, readPolicy } from '../claude/cli/policy.ts';
import { findClaude } from '../claude/cli/program.ts';
import type { MisplacedHook } from '../claude/hooks/misplaced.ts';
import { findMisplacedHooks } from '../claude/hooks/misplaced.ts';
import { SINCE, versionHas } from '../claude/versions.ts';
import { WITHOUT_HOOKS } from '../live/health.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { backupRoot, ensureBackupDir } from '../store/backup-dir.ts';
import { canHaveSecondHome, needsSecondHome } from '../store/second-home.ts';
import { totalSizeOfBackups } from '../store/total-size.ts';
import { explain, SafeError } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { abbreviateHome, configFile, dataDir, ownVersion, stateDir } from '../system/fs/paths.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { checkEnabled } from './enable.ts';
import { notingProgram } from './recursion-guard.ts';
import type { PluginTrial } from './trials.ts';
import { tryKeeper, tryPlugin, tryTools, withRunDir } from './trials.ts';

const LOW_SPACE_BYTES = 1e9;

type Result = { state: 'ok' | 'warning' | 'problem'; detail: string; cure: string | null };
export type Finding = { name: string } & Result;

const ok = (detail: string): Result => ({ state: 'ok', detail, cure: null });
const warning = (detail: string, cure: string): Result => ({ state: 'warning', detail, cure });

export async function diagnose(flags: Partial<Settings>): Promise<Finding[]> {
  const findings: Finding[] = [];
  const check = async (name: string, probe: () => Promise<Result>): Promise<void> => {
    findings.push({ name, ...(await probe().catch(asProblem)) });
  };
  let settings: Partial<Settings> = flags;
  let claude: { program: string; version: string } | undefined;
  const policy = await readPolicy();

  await check('claude-safe', async () => ok(`${ownVersion()} on Node ${process.versions.node}`));
  await check('settings', async () => {
    settings = await loadSettings(flags);
    return ok(existsSync(configFile()) ? `valid (${abbreviateHome(configFile())})` : 'valid');
  });
  await check('Claude Code', async () => {
    const program = findClaude(settings.claudePath);
    claude = { program, version: await checkVersion(program) };
    return ok(`${claude.version} (${abbreviateHome(program)})`);
  });
  await check('pty', checkPty);
  const { backupDir } = settings;
  if (backupDir) await check('backup folder', () => checkBackupDir(backupDir));
  if (backupDir && findings.at(-1)?.state !== 'problem') await check('backups', () => checkBackups(backupDir));
  await check('state folder', () => checkFolder(stateDir()));
  await check('socket', checkSocket);
  await check('keeper', () =>
    tryKeeper().then(() => ok('can keep a background command running, and save its output and exit code')),
  );
  let trial: PluginTrial | undefined;
  await check('hooks', async () => {
    const reason =
      policy.pluginsForbiddenBy ??
      policy.hooksOffBy ??
      (settings.plugin === false ? 'our "plugin" setting' : undefined);
    if (reason)
      return warning(`turned off by ${reason}. ${WITHOUT_HOOKS}`, 'Change that setting, or ask your administrator to.');
    if (!claude) return warning('not tried', 'They need Claude Code.');
    trial = await tryPlugin(claude, policy);
    if (trial.hasHooks) return ok('Claude Code loads our plugin, and its hooks run');
    throw new SafeError('NO_HOOKS', `Our hooks did not run in a trial start. ${trial.complaint}`.trim(), {
      hint: `A policy may forbid them. ${WITHOUT_HOOKS}`,
    });
  });
  if (claude && trial?.hasHooks) {
    findings.push({ name: 'module', ...describeModule(claude.version, trial, policy) });
    await check('tools', () => tryTools().then((tools) => ok(`the agent has ${count(tools, 'tool')} of ours`)));
  }
  await check('enable', async () => {
    const enabled = await checkEnabled(claude, policy);
    if (!enabled)
      return ok('off, so only what claude-safe starts is protected. "claude-safe enable" protects the rest');
    const [fault] = enabled.warnings;
    if (fault) return warning(`on. ${fault}`, 'Ask your administrator to allow it.');
    return ok(claude ? 'on, and Claude Code loads our plugin by itself' : 'on, but not tried');
  });
  for (const hook of await findMisplacedHooks(process.cwd()))
    findings.push({ name: 'your hooks', ...describeMisplaced(hook) });
  return findings;
}

function asProblem(error: unknown): Result {
  if (error instanceof SafeError) return { state: 'problem', detail: error.message, cure: error.hint ?? null };
  return { state: 'problem', detail: explain(error), cure: null };
}

async function checkVersion(program: string): Promise<string> {
  const version = await askVersion({ file: program, env: notingProgram(program, process.env) });
  if (!version)
    throw new SafeError('NO_VERSION', `${program} --version prints no version.`, {
      hint: 'Reinstall Claude Code, or correct --claude-path.',
    });
  await rememberVersion(program, version);
  if (versionHas(version, 'support')) return version;
  throw new SafeError('TOO_OLD', `${version} is older than ${SINCE.support}.`, { hint: 'Run: claude update' });
}

async function checkSocket(): Promise<Result> {
  await withRunDir(async (dir) => (await listenOn(dir)).close());
  return ok('our hooks can reach claude-safe');
}

async function checkPty(): Promise<Result> {
  try {
    await (await import('../terminal/probe.ts')).probePty();
    return ok('can run Claude Code in a pseudo-terminal, and record it');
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

async function checkBackups(backupDir: string): Promise<Result> {
  const { sessions, bytes } = await totalSizeOfBackups(backupDir);
  const size = `${formatBytes(bytes)} in ${count(sessions, 'session')}`;
  if (!needsSecondHome(backupDir)) return ok(size);
  const home = abbreviateHome(dataDir('backups'));
  if (await canHaveSecondHome(backupDir)) return ok(`${size}, also linked from ${home}`);
  return warning(
    `${size}. Deleting Claude Code's folder would delete them too, since they cannot be linked from ${home}.`,
    'Put XDG_DATA_HOME on the same file system, or choose a --backup-dir outside that folder.',
  );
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

function describeModule(version: string, { hasModule }: PluginTrial, { moduleOffBy }: Policy): Result {
  const instead = 'Without it tool calls are slower, and to compact on request claude-safe has to type /compact.';
  if (hasModule) return ok("Claude Code runs our plugin's code, which follows turns and tool calls");
  if (!versionHas(version, 'module'))
    return warning(`not in this version. ${instead}`, `It needs Claude Code ${SINCE.module} or later.`);
  return warning(
    `${moduleOffBy ? `turned off by ${moduleOffBy}` : 'did not load'}. ${instead}`,
    'Ask your administrator to allow it.',
  );
}

function describeMisplaced({ event, file }: MisplacedHook): Result {
  const [fault, matcher] =
    event === 'PostCompact'
      ? ['never gives the model what it prints', 'compact']
      : ['has no such event, and says so in a dialog at each start', 'clear'];
  return warning(
    `${event} in ${abbreviateHome(file)}: Claude Code ${fault}.`,
    `For text that the agent should get, move it to SessionStart with "matcher": "${matcher}", or to ~/.claude/hooks/post-context-${matcher}.ts.`,
  );
}
