import type { ReplyTo } from '../protocol/messages.ts';
import type { Host } from './host.ts';
import { post } from './post.ts';
import { keepPrefix } from './prefix.ts';

/** False in a process that only inherited our plugin and has no supervisor. The module then does nothing. */
export let isProtected = false;
export let setUp: ReplyTo<'module/set-up'> | undefined;
let connecting: Promise<void> | undefined;

export function connect($: Host): Promise<void> {
  connecting ??= greet($).then(async (isOurs) => {
    isProtected = isOurs;
    if (!isOurs) return;
    setUp = await post($, 'module/set-up', {});
    if (setUp?.prefix) await keepPrefix($, setUp.prefix);
    if (setUp) await setRetries($, setUp.retryWaitMs ?? '');
  });
  return connecting;
}

/** Whether a supervisor protects this very process. */
export async function greet($: Host): Promise<boolean> {
  // A background session may have inherited the socket of another.
  const mayBeOurs = (await $.env.get('CLAUDE_SAFE_RUN_DIR')) && !(await $.env.get('CLAUDE_JOB_DIR'));
  if (mayBeOurs && (await sayHello($))) return true;
  return HAS_NEWER_EVENTS && (await adopt($)) && sayHello($);
}

async function sayHello($: Host): Promise<boolean> {
  return (await post($, 'module/hello', { sessionId: await $.session.id() })) === true;
}

/** Finds or starts the supervisor of a process that the launcher did not start. */
async function adopt($: Host): Promise<boolean> {
  if (!(await $.fs.exists(__LOCATE__))) return false;
  const dir = (await $.process.run([__LOCATE__])).stdout.trim();
  if (dir) await $.env.set('CLAUDE_SAFE_RUN_DIR', dir);
  return dir !== '';
}

/** Sets what the launcher would have for --keep-going, or takes back what another run has left in the environment. */
async function setRetries($: Host, waitMs: string): Promise<void> {
  if (!waitMs && !(await $.env.get('CLAUDE_SAFE_RUN_RETRIES'))) return;
  await $.env.set('CLAUDE_SAFE_RUN_RETRIES', '1');
  await $.env.set('CLAUDE_CODE_RETRY_WATCHDOG', waitMs ? '1' : '');
  await $.env.set('CLAUDE_CODE_RETRY_WATCHDOG_MAX_WAIT_MS', waitMs);
}
