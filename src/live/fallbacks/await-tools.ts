import { setTimeout as sleep } from 'node:timers/promises';
import { hasDescendantWith } from '../../system/process/table.ts';
import { waitUntil } from '../../system/time.ts';
import type { Sources } from '../sources.ts';

/** After the first hook. A server that has not listed its tools by then is not waited for. */
const LIMIT_MS = 3000;
/** Claude Code's time to take the list in. */
const UPTAKE_MS = 60;

/**
 * In a terminal Claude Code does not wait for MCP servers, so a prompt from the command line would go out without our
 * tools. It gathers them after the prompt's hooks, so we hold ours, on releases where the module does not do the waiting.
 */
export function awaitTools({ run, hookListeners }: Sources, isNeeded: boolean): void {
  const { answers, invocation, claude, log } = run;
  let listedAt: number | undefined;
  let deadline: number | undefined;

  async function isServerRunning(): Promise<boolean> {
    const pid = (await claude.identity)?.pid;
    return pid !== undefined && hasDescendantWith(pid, TOOLS_MARKER);
  }

  answers['tools/listed'] = () => {
    listedAt = Date.now();
    log.debug('our tools are listed');
  };
  if (!isNeeded) return;
  hookListeners.push(async (event) => {
    deadline ??= Date.now() + LIMIT_MS;
    if (event.kind !== 'prompt' || invocation.print || Date.now() > deadline) return;
    if (!listedAt && (await isServerRunning())) await waitUntil(() => listedAt !== undefined, deadline - Date.now());
    const left = (listedAt ?? 0) + UPTAKE_MS - Date.now();
    if (left > 0) await sleep(left);
  });
}

/** The plugin's `tools` script sets it. */
const TOOLS_MARKER = 'CLAUDE_SAFE_RUN_TOOLS=1';
