import type { TurnEnd } from '../claude/hooks/events.ts';
import type { TrueNotice } from '../claude/transcript/task-notices.ts';
import { correctTaskNotices, parseTaskNotices } from '../claude/transcript/task-notices.ts';
import type { LiveEvents } from '../feature/live-events.ts';
import type { ReplyTo, RequestOf } from '../protocol/messages.ts';
import type { Answers } from '../protocol/server.ts';
import { waitUntil } from '../system/time.ts';
import { ModuleDriver } from './module-driver.ts';
import type { Sources } from './sources.ts';

/** The hook that says what kind of error refused a summary can come just after the module has met that error. */
const REFUSAL_HOOK_MS = 2000;

/** Answers our module inside Claude Code, and returns the way to give it orders. Its tool calls arrive as hooks do. */
export function listenToModule({ run, tracker, hookListeners }: Sources): ModuleDriver {
  const { events } = run;
  const driver = new ModuleDriver((error) => tracker.observe({ kind: 'compaction-failed', error }));
  /** How the latest try at a summary was refused. The module learns only that it failed. */
  let refusal: TurnEnd | undefined;
  hookListeners.push((event) => {
    if (event.kind === 'pre-compact') refusal = undefined;
    if (event.kind === 'turn-end' && event.error) refusal = event;
  });

  async function afterSummaryTry({
    tried,
    error,
    isFull,
  }: RequestOf<'module/summary'>): Promise<ReplyTo<'module/summary'>> {
    if (error === undefined) return events.emit('summaryRescued', {}).then(() => ({}));
    await waitUntil(() => refusal !== undefined, REFUSAL_HOOK_MS);
    const refused = { error: refusal?.error ?? error, isInvalidRequest: refusal?.isInvalidRequest ?? false };
    refusal = undefined;
    const reply: LiveEvents['summaryRefused']['reply'] = {};
    await events.emit('summaryRefused', { ...refused, tried, isContextFull: isFull, reply });
    if (!reply.next) tracker.observe({ kind: 'compaction-failed', error: refused.error });
    return reply;
  }

  run.messages.show = (line) => driver.show(line);
  Object.assign(run.answers, {
    'module/hello'({ sessionId }) {
      // A later greeting is either a reload of the module, or another process that has inherited our socket.
      const { hasModule, sessionId: ours } = tracker.state;
      tracker.observe({ kind: 'module-loaded' });
      return !hasModule || run.isAlone === true || sessionId === ours;
    },
    'module/turn'({ isRunning, reason, at = Date.now() }) {
      const outcome = reason === 'aborted' ? 'aborted' : reason === 'error' ? 'failed' : 'answered';
      tracker.observe(isRunning ? { kind: 'turn-started', at } : { kind: 'turn-completed', outcome, at });
    },
    'module/model': ({ model }) => tracker.observe({ kind: 'model', model }),
    'module/progress'({ usd, command }) {
      if (usd !== undefined) tracker.observe({ kind: 'cost', usd });
      if (command) {
        const call = { tool: 'Bash', input: { command: command.text }, hasStarted: true };
        tracker.observe({ kind: 'call', id: command.id, call });
      }
      return { isWanted: run.settings.keepGoing };
    },
    async 'module/notice'({ text, isQueued = false }) {
      const corrections = new Map<string, TrueNotice | undefined>();
      for (const notice of parseTaskNotices(text)) {
        const reply: LiveEvents['commandNotice']['reply'] = {};
        await events.emit('commandNotice', { notice, isQueued, reply });
        corrections.set(notice.taskId, reply.correction);
      }
      return { text: correctTaskNotices(text, ({ taskId }) => corrections.get(taskId)) };
    },
    async 'module/stop'({ id }) {
      const reply: LiveEvents['stopFailed']['reply'] = {};
      await events.emit('stopFailed', { id, reply });
      return reply;
    },
    'module/summary': afterSummaryTry,
    'module/order': async (_, { gone }) => ({ order: await driver.nextOrder(gone) }),
    'module/outcome': (outcome) => driver.takeOutcome(outcome),
  } satisfies Answers);
  return driver;
}
