// The Claude Code that started this MCP server: which run it belongs to, and which limits it was given.

import { existsSync } from 'node:fs';
import { processWithSession } from '../claude/cli/open-sessions.ts';
import { readRunningInvocation } from '../claude/cli/running-invocation.ts';
import { narrowest, type Reach } from '../claude/cli/tool-limits.ts';
import { launchersDir, runDirOf } from '../store/run-dir.ts';
import { identify } from '../system/process/identity.ts';
import { ancestorsOf, nativeSource } from '../system/process/table.ts';

export type ClientProcess = { reach: Reach; isHeadless: boolean; runDir(): string };

export async function findClientProcess(): Promise<ClientProcess> {
  const pid = await findPid();
  const identity = identify(pid);
  const ownDir = identity ? runDirOf(identity) : '';
  // Old releases overwrite their command line, so the launcher passes on what it has read there.
  const { CLAUDE_SAFE_RUN_REACH, CLAUDE_SAFE_RUN_HEADLESS } = process.env;
  const { invocation } = await readRunningInvocation(pid, narrowest(CLAUDE_SAFE_RUN_REACH || 'session'));
  return {
    reach: narrowest(invocation.reach, CLAUDE_SAFE_RUN_REACH),
    isHeadless: invocation.print || CLAUDE_SAFE_RUN_HEADLESS === '1',
    runDir: () => (existsSync(ownDir) ? ownDir : (launchersDir(pid) ?? ownDir)),
  };
}

/** It is our parent, unless a shell prefix of the user's stands in between. */
async function findPid(): Promise<number> {
  const pid = await processWithSession(process.env.CLAUDE_CODE_SESSION_ID ?? '');
  if (!pid || pid === process.ppid) return process.ppid;
  return ancestorsOf(process.pid, await nativeSource.list()).includes(pid) ? pid : process.ppid;
}
