// A policy can forbid `--plugin-dir` and reach Claude Code in a way that we cannot read, such as a Mac's configuration
// profile. Claude Code then exits at once. So we ask it whether that is the case, and remember the answer.
import { type Cache, cacheFile } from '../../system/fs/cache.ts';
import { stateDir } from '../../system/fs/paths.ts';
import { quickHash } from '../../system/text/hash.ts';
import { DAY_MS } from '../../system/time.ts';
import { claudeConfigDir } from '../paths.ts';

export const REFUSING_POLICY = "disableSideloadFlags in your organisation's policy";

const ASKING_MS = 15_000;

type Answer = { isRefused: boolean; askedAt: number };

/** `managedSettings` are the values of `--managed-settings`, through which a host program adds a policy of its own. */
export function rememberedRefusal(managedSettings: string[]): { isRefused: boolean; isStale: boolean } {
  const { isRefused = false, askedAt = 0 } = answerFor(managedSettings).read() ?? {};
  return { isRefused, isStale: Date.now() - askedAt > DAY_MS };
}

/** With no prompt and `--bare`, Claude Code checks its flags and then stops. It runs no hook and asks no model. */
export async function askIfPluginsAreRefused(
  { file, env }: { file: string; env: NodeJS.ProcessEnv },
  managedSettings: string[],
): Promise<boolean> {
  const { runProgram } = await import('../../system/process/run-program.ts');
  const policies = managedSettings.map((value) => `--managed-settings=${value}`);
  const args = ['--print', '--bare', '--no-session-persistence', ...policies, `--plugin-dir=${stateDir('no-plugin')}`];
  const { stderr } = await runProgram(file, args, { cwd: process.cwd(), env, timeoutMs: ASKING_MS });
  const isRefused = stderr.includes('disableSideloadFlags');
  answerFor(managedSettings).write({ isRefused, askedAt: Date.now() });
  return isRefused;
}

function answerFor(managedSettings: string[]): Cache<Answer> {
  return cacheFile(`policy-${quickHash([claudeConfigDir(), ...managedSettings].join('\n'))}`, 1);
}
