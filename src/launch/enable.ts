// Turns `enable` on, and tells `check` how it stands. Both try it on the real Claude Code first.

import { existsSync } from 'node:fs';
import { describeInvocation } from '../claude/cli/arguments.ts';
import { rememberSkillsEntry, versionOf } from '../claude/cli/capabilities.ts';
import { type Policy, readPolicy } from '../claude/cli/policy.ts';
import { findClaude } from '../claude/cli/program.ts';
import { isSwitchedOff, PLUGIN_ID, skillsDirForbiddenBy, skillsEntry } from '../claude/cli/skills-dir.ts';
import { SINCE, versionHas } from '../claude/versions.ts';
import { ENABLED, readLink, refuseIfTaken, replaceLink } from '../enable/link.ts';
import { readSharedFacts, writeSharedPlugin } from '../enable/shared-plugin.ts';
import { toArguments } from '../settings/flags.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { hasCode, SafeError, usageError } from '../system/errors.ts';
import { abbreviateHome, configFile, dataDir } from '../system/fs/paths.ts';
import { notingProgram } from './recursion-guard.ts';
import { trySkillsEntry } from './trials.ts';

type Claude = { program: string; version: string };
export type Enabled = { enabled: true; wasEnabled: boolean; link: string; warnings: string[] };

const USE_LAUNCHER = 'Until then, start Claude Code with claude-safe.';
const NO_MODULE =
  "Claude Code does not load our plugin's module, so background commands end with it and the agent cannot compact.";

export async function enable({ claudePath, ...otherFlags }: Partial<Settings>): Promise<Enabled> {
  const [flag] = toArguments(otherFlags);
  if (flag)
    throw usageError(
      `"enable" cannot remember ${flag}.`,
      `Each session reads ${abbreviateHome(configFile())}; set it there.`,
    );
  const settings = await loadSettings(claudePath ? { claudePath } : {});
  const policy = await readPolicy();
  refuseIfTaken();
  const claude = await findInstalled(settings.claudePath);
  await refuseIfCannotLoad(claude, policy);
  const inner = dataDir(ENABLED);
  const pluginDir = writeSharedPlugin(inner, policy);
  const warnings = claude
    ? await tryOut(claude, pluginDir)
    : [`There is no "claude" on PATH to try it with. An editor's own Claude Code must be ${SINCE.enable} or later.`];
  const wasEnabled = readLink().kind === 'on';
  replaceLink(inner, pluginDir);
  replaceLink(skillsEntry(), inner);
  return { enabled: true, wasEnabled, link: skillsEntry(), warnings };
}

/** Undefined if it is off. Throws if it is on and does not work. */
export async function checkEnabled(
  claude: Claude | undefined,
  policy: Policy,
): Promise<{ warnings: string[] } | undefined> {
  const link = readLink();
  if (link.kind !== 'on') return undefined;
  const shared = readSharedFacts(link.target);
  const gone = shared ? [shared.node, shared.packageDir].find((path) => !existsSync(path)) : link.target;
  if (gone) throw new SafeError('NO_PLUGIN', `${abbreviateHome(gone)} is gone.`, { hint: 'Run: claude-safe enable' });
  await refuseIfCannotLoad(claude, policy);
  return { warnings: claude ? await tryOut(claude, link.target) : [] };
}

/** Someone who works only in an editor, or with the Agent SDK, may have no `claude` of their own. */
async function findInstalled(configured: string | undefined): Promise<Claude | undefined> {
  let program: string;
  try {
    program = findClaude(configured);
  } catch (error) {
    if (hasCode(error, 'NO_CLAUDE') && !configured) return undefined;
    throw error;
  }
  const version = await versionOf({ file: program, env: notingProgram(program, process.env) });
  if (version) return { program, version };
  throw new SafeError('NO_VERSION', `${program} --version prints no version.`, {
    hint: 'Reinstall Claude Code, or correct --claude-path.',
  });
}

async function refuseIfCannotLoad(claude: Claude | undefined, { hooksOffBy }: Policy): Promise<void> {
  if (claude && !versionHas(claude.version, 'enable'))
    throw new SafeError(
      'TOO_OLD',
      `"enable" needs Claude Code ${SINCE.enable} or later, and this is ${claude.version}.`,
      {
        hint: `Run "claude update". ${USE_LAUNCHER}`,
      },
    );
  const forbiddenBy = hooksOffBy ?? (await skillsDirForbiddenBy());
  if (forbiddenBy)
    throw new SafeError('FORBIDDEN', `Claude Code will not run our plugin by itself, because of ${forbiddenBy}.`, {
      hint: `Change that setting, or ask your administrator to. ${USE_LAUNCHER}`,
    });
  if (await isSwitchedOff(describeInvocation(['--setting-sources=user'])))
    throw new SafeError('FORBIDDEN', `${PLUGIN_ID} is turned off in Claude Code's settings.`, {
      hint: `Run: claude plugin enable ${PLUGIN_ID}`,
    });
}

/** A policy that is in no file shows only in a trial. Resolves to the warnings. */
async function tryOut(claude: Claude, pluginDir: string): Promise<string[]> {
  const { hasHooks, hasModule, complaint } = await trySkillsEntry(claude.program, pluginDir);
  if (!hasHooks)
    throw new SafeError(
      'NO_HOOKS',
      `Claude Code did not load our plugin by itself in a trial start. ${complaint}`.trim(),
      {
        hint: `A policy may forbid that; ask your administrator. ${USE_LAUNCHER}`,
      },
    );
  rememberSkillsEntry(claude.program, true);
  return hasModule ? [] : [NO_MODULE];
}
