import { connect, isProtected, setUp } from './connection.ts';
import type { Host, StartAnswer, StartHook } from './host.ts';
import { post } from './post.ts';

/**
 * Stands in for our SessionStart hook where the plugin leaves it out, because under `--output-format stream-json` a hook
 * at start-up is printed before the line that readers expect first. Under a policy this event never comes, and the
 * supervisor takes the first prompt for the start.
 */
export async function relayStart($: Host, hook: StartHook, answer: StartAnswer): Promise<StartAnswer> {
  if (hook.source !== 'startup' && hook.source !== 'resume') return answer;
  await connect($);
  const context = isProtected && setUp?.relaysStart && (await post($, 'module/event', hook))?.context;
  return context ? { ...answer, additionalContext: [...(answer.additionalContext ?? []), context] } : answer;
}
