// What `check` really does, so that it vouches for nothing untried.

import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { addOwnArguments } from '../claude/cli/arguments.ts';
import { rememberModule } from '../claude/cli/capabilities.ts';
import { environmentFor, idleStart, withoutOurPrefix } from '../claude/cli/environment.ts';
import type { Policy } from '../claude/cli/policy.ts';
import { skillsEntry } from '../claude/cli/skills-dir.ts';
import { versionHas } from '../claude/versions.ts';
import { replaceLink } from '../enable/link.ts';
import type { Answers } from '../protocol/server.ts';
import { serve } from '../protocol/server.ts';
import { listenOn } from '../protocol/socket-listener.ts';
import { readLogText } from '../registry/log.ts';
import { describeStatus, waitForTask } from '../registry/lookup.ts';
import { taskLogDir } from '../registry/registry.ts';
import { createRunDir, RUN_DIR_VARIABLE, removeRunDir } from '../store/run-dir.ts';
import { placePlugin } from '../supervisor/set-up-plugin.ts';
import { SafeError } from '../system/errors.ts';
import { ownVersion, packageFile, stateDir } from '../system/fs/paths.ts';
import { openLog } from '../system/log.ts';
import { isAlive } from '../system/process/identity.ts';
import { runProgram } from '../system/process/run-program.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { waitUntil } from '../system/time.ts';
import { removeTask } from '../tasks/remove.ts';
import { runTask } from '../tasks/start.ts';
import { notingProgram } from './recursion-guard.ts';

const TRIAL_MS = 30_000;
const KEEPER_EXIT_CODE = 7;

export type PluginTrial = { hasHooks: boolean; hasModule: boolean; complaint: string };

export async function withRunDir<T>(work: (dir: string) => Promise<T>): Promise<T> {
  const dir = createRunDir();
  try {
    return await work(dir);
  } finally {
    removeRunDir(dir);
  }
}

export async function tryKeeper(): Promise<void> {
  const started = await runTask([`echo kept; exit ${KEEPER_EXIT_CODE}`], {
    description: 'claude-safe check',
    cwd: tmpdir(),
    maxLogBytes: 1000,
  });
  const task = await waitForTask(started, TRIAL_MS);
  await waitUntil(() => !isAlive(task.watcher), TRIAL_MS);
  const { text } = readLogText(taskLogDir(task.key), 0, 1000);
  await removeTask(task);
  if (task.exitCode !== KEEPER_EXIT_CODE || !text.includes('kept'))
    throw new SafeError('NO_KEEPER', `A trial command was ${describeStatus(task)}, or its output was lost.`, {
      hint: `See ${stateDir('logs')}.`,
    });
}

/** Tries the plugin as the launcher passes it. */
export function tryPlugin(
  { program, version }: { program: string; version: string },
  policy: Policy,
): Promise<PluginTrial> {
  return withRunDir(async (dir) => {
    const moduleReportsTools = !policy.moduleOffBy && versionHas(version, 'moduleToolEvents');
    const plugin = placePlugin(dir, { version, moduleReportsTools, startsSilently: false });
    const { args, env } = idleStart(join(dir, 'home'));
    const trial = await startIdle(dir, program, {
      args: addOwnArguments(args, { pluginDir: plugin.dir }),
      env: environmentFor({ ...process.env, ...env }, { prefix: plugin.prefix, sessionId: undefined, mcpConfigs: [] }),
    });
    if (trial.hasHooks) await rememberModule(program, version, trial.hasModule);
    return trial;
  });
}

/** Tries whether Claude Code loads the plugin in `pluginDir` by itself, through a link like the one that `enable` makes. */
export function trySkillsEntry(program: string, pluginDir: string): Promise<PluginTrial> {
  return withRunDir((dir) => {
    const { args, env } = idleStart(join(dir, 'home'));
    replaceLink(skillsEntry(join(dir, 'home')), pluginDir);
    return startIdle(dir, program, {
      args: [...args, '--setting-sources=user'],
      env: { ...withoutOurPrefix(process.env), ...env, CLAUDE_JOB_DIR: undefined },
    });
  });
}

/** Starts Claude Code with no prompt, in a home of its own, so that nothing of the user's runs or changes. */
async function startIdle(
  dir: string,
  program: string,
  { args, env }: { args: string[]; env: NodeJS.ProcessEnv },
): Promise<PluginTrial> {
  const trial = { hasHooks: false, hasModule: false };
  const listener = await listenOn(dir);
  const answers: Answers = {
    hook() {
      trial.hasHooks = true;
      return '';
    },
    'module/hello'() {
      trial.hasModule = true;
      return false;
    },
  };
  serve(
    listener,
    answers,
    openLog('silent', () => {}),
  );
  try {
    const { stderr } = await runProgram(program, args, {
      cwd: process.cwd(),
      timeoutMs: TRIAL_MS,
      env: notingProgram(program, { ...env, [RUN_DIR_VARIABLE]: dir }),
    });
    return { ...trial, complaint: shorten(oneLine(stderr), 300) };
  } finally {
    listener.close();
  }
}

/** Resolves to the number of tools that our MCP server lists. */
export async function tryTools(): Promise<number> {
  const { Client } = await import('@modelcontextprotocol/sdk/client/index.js');
  const { StdioClientTransport } = await import('@modelcontextprotocol/sdk/client/stdio.js');
  const client = new Client({ name: 'claude-safe check', version: ownVersion() });
  try {
    await client.connect(
      new StdioClientTransport({ command: process.execPath, args: [packageFile('dist/tools.cjs')], stderr: 'ignore' }),
    );
    return (await client.listTools()).tools.length;
  } finally {
    await client.close();
  }
}
