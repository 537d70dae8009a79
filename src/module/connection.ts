import type { Host } from './host.ts';
import { post } from './post.ts';
import { keepPrefix } from './prefix.ts';

/** False in a process that only inherited our plugin and has no supervisor. The module then does nothing. */
export let isProtected = false;
let connecting: Promise<void> | undefined;

export function connect($: Host): Promise<void> {
  connecting ??= greet($).then(async (isOurs) => {
    isProtected = isOurs;
    if (isOurs) await keepPrefix($);
  });
  return connecting;
}

/** Whether a supervisor protects this very process. */
export async function greet($: Host): Promise<boolean> {
  // A background session may have inherited the socket of another.
  if (!(await $.env.get('CLAUDE_JOB_DIR')) && (await sayHello($))) return true;
  return HAS_NEWER_EVENTS && (await adopt($)) && sayHello($);
}

async function sayHello($: Host): Promise<boolean> {
  return (await post($, 'module/hello', { sessionId: await $.session.id() })) === true;
}

/** Finds or starts the supervisor of a process that the launcher did not start, and sets what the launcher would have. */
async function adopt($: Host): Promise<boolean> {
  if (!(await $.fs.exists(__LOCATE__))) return false;
  const dir = (await $.process.run([__LOCATE__])).stdout.trim();
  if (!dir || dir === (await $.env.get('CLAUDE_SAFE_RUN_DIR'))) return dir !== '';
  await $.env.set('CLAUDE_SAFE_RUN_DIR', dir);
  if (__RETRY_WAIT_MS__ || (await $.env.get('CLAUDE_SAFE_RUN_RETRIES'))) {
    await $.env.set('CLAUDE_SAFE_RUN_RETRIES', '1');
    await $.env.set('CLAUDE_CODE_RETRY_WATCHDOG', __RETRY_WAIT_MS__ ? '1' : '');
    await $.env.set('CLAUDE_CODE_RETRY_WATCHDOG_MAX_WAIT_MS', __RETRY_WAIT_MS__);
  }
  return true;
}
