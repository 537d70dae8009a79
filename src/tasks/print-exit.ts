import { formatAnswer } from '../claude/cli/print-answer.ts';
import type { TurnEnd } from '../claude/hooks/events.ts';
import type { Run, Session } from '../feature/run.ts';
import { ancestorsOf } from '../system/process/identity.ts';
import { nativeSource } from '../system/process/table.ts';
import { repeat } from '../system/time.ts';

/** A command that ends this soon after the last turn still gets its ordinary notice. */
const GRACE_MS = 5000;
const POLL_MS = 500;
const PROTECTS = 'the end of a -p run';
/** Our shell prefix sets it for the user's hooks. */
const HOOK_MARKER = 'CLAUDE_SAFE_RUN_HOOK';

const NOTE =
  'claude-safe: This run ends soon after this turn does, and background commands go on without it. The task_wait tool waits for a result that is needed.';

/** The ids of the commands that would outlive Claude Code, and whether any other runs. */
type Running = () => { kept: string[]; hasOthers: boolean };

/** `quietSince` moves on while one of the user's Stop hooks runs. */
type EndedTurn = { end: TurnEnd; at: string; quietSince: number; kept: number; session: Session };

/**
 * Under -p, Claude Code does not exit while a background command runs, so a dev server would hang the caller. When
 * kept commands are all that it waits for, we interrupt it, which costs no turn and changes no answer.
 */
export function endPrintRuns({ claude, events, invocation, files, messages }: Run, running: Running): void {
  const { endEarly } = claude;
  if (!endEarly) return;
  /** The last turn, for as long as nothing shows that another has begun. */
  let last: EndedTurn | undefined;
  let isTurnRunning: boolean | undefined;
  /** When the transcript's last message was written, if it is a reply. */
  let closingReplyAt: string | undefined = '';
  let hasSubagents = false;
  let hasSaidSo = false;
  let isEnding = false;
  let hasTriedTurn = false;

  async function isIdle(turn: EndedTurn): Promise<boolean> {
    if (isTurnRunning !== undefined) return !isTurnRunning;
    // With no module to ask: one of the user's Stop hooks may still be running, or have sent the agent back to work.
    await turn.session.transcript.catchUp();
    const pid = (await claude.identity)?.pid;
    const hooks = nativeSource.withEnvironment(`${HOOK_MARKER}=${files.dir}`);
    if (pid && hooks.some((hook) => ancestorsOf(hook).includes(pid))) turn.quietSince = Date.now();
    return closingReplyAt !== undefined && closingReplyAt <= turn.at;
  }

  async function endIfDone(): Promise<void> {
    const turn = last;
    // Versions without the module can lose the end of a command, and would wait for it for ever.
    const mayBeWaiting = turn?.kept || (hasSaidSo && isTurnRunning === undefined);
    if (!turn || !mayBeWaiting || !(await isIdle(turn)) || last !== turn || Date.now() - turn.quietSince < GRACE_MS)
      return;
    const { kept, hasOthers } = running();
    // A command that has ended since brings a turn of its own.
    const isOnlyKept = kept.length === turn.kept && turn.end.waitsFor.every((each) => kept.includes(each));
    if (!isOnlyKept || hasOthers || hasSubagents) return;
    stop();
    isEnding = true;
    endEarly?.({
      code: turn.end.error ? 1 : 0,
      // Some versions print their answer when interrupted, some print none, and some try a turn for the kill.
      answer: (printed) =>
        printed.length > 0 && !hasTriedTurn ? printed : formatAnswer(invocation, turn.session.id, turn.end),
    });
  }

  const stop = repeat(POLL_MS, () => messages.guard(PROTECTS, endIfDone));
  void claude.ended.then(stop);
  events.on(PROTECTS, {
    subagents(agents) {
      hasSubagents = agents.running.length > 0;
    },
    moduleTurn({ isRunning }) {
      isTurnRunning = isRunning;
    },
    step({ step }) {
      if (step.isMessage) closingReplyAt = step.replyId === undefined ? undefined : (step.at ?? '');
    },
    answer({ event, session, reply }) {
      if (event.agentId) return;
      const kept = running().kept.length;
      const at = new Date().toISOString();
      last = event.kind === 'turn-end' ? { end: event, at, quietSince: Date.now(), kept, session } : undefined;
      if (event.kind === 'prompt' && isEnding) {
        hasTriedTurn = true;
        reply.refusal = 'The run is ending. Its background commands go on.';
      }
      if (event.kind === 'tool-end' && !hasSaidSo && event.facts.some(({ kind }) => kind === 'command-backgrounded')) {
        hasSaidSo = true;
        reply.context.push(NOTE);
      }
    },
  });
}
