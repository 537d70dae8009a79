import { formatAnswer } from '../claude/cli/print-answer.ts';
import type { Stopping } from '../feature/live-events.ts';
import type { Run } from '../feature/run.ts';
import { BEAT_MS, repeat } from '../system/repeat.ts';

/** A command that ends this soon after the last turn still gets its ordinary notice. */
const GRACE_MS = 5000;
const PROTECTS = 'the end of a -p run';

const NOTE =
  'This run ends soon after this turn does, and background commands go on without it. The task_wait tool waits for a result that is needed.';

/** The ids of the commands that would outlive Claude Code, and whether any other runs. */
type Running = () => { kept: string[]; hasOthers: boolean };

/** `kept` counts the kept commands that were running at the turn's end. */
type EndedTurn = Stopping & { kept: number; restingSince: number };

/**
 * Under -p, Claude Code does not exit while a background command runs, so a dev server would hang the caller. When
 * kept commands are all that it waits for, we interrupt it, which costs no turn and changes no answer.
 */
export function endPrintRuns({ claude, events, invocation, live, messages }: Run, running: Running): void {
  const { endEarly } = claude;
  if (!endEarly) return;
  let lastTurn: EndedTurn | undefined;
  let hasWarnedAgent = false;
  let isEnding = false;
  let hasRefusedTurn = false;

  async function endIfDone(): Promise<void> {
    const turn = lastTurn;
    // A release that has missed the end of a command would wait for it for ever.
    if (!turn || !(turn.kept > 0 || (hasWarnedAgent && live.quirks.missesEarlyCommandEnds))) return;
    if (!(await live.isAtRest())) turn.restingSince = Date.now();
    if (lastTurn !== turn || Date.now() - turn.restingSince < GRACE_MS) return;
    const { kept, hasOthers } = running();
    // A command that has ended since brings a turn of its own.
    const isOnlyKept = kept.length === turn.kept && turn.waitsFor.every((each) => kept.includes(each));
    if (!isOnlyKept || hasOthers || live.state.subagents.length > 0) return;
    stop();
    isEnding = true;
    endEarly?.({
      code: turn.error ? 1 : 0,
      // When interrupted, some releases print their answer, some print none, and some start a turn about the command.
      answer: (printed) =>
        printed.length > 0 && !hasRefusedTurn ? printed : formatAnswer(invocation, turn.session.id, turn),
    });
  }

  const stop = repeat(BEAT_MS, () => messages.guard(PROTECTS, endIfDone));
  void claude.ended.then(stop);
  events.on(PROTECTS, {
    stopping(stopping) {
      lastTurn = { ...stopping, kept: running().kept.length, restingSince: Date.now() };
    },
    prompted({ reply }) {
      lastTurn = undefined;
      if (!isEnding) return;
      hasRefusedTurn = true;
      reply.refusal = 'The run is ending. Its background commands go on.';
    },
    callEnded({ facts, agentId }) {
      if (agentId || hasWarnedAgent || !facts.some(({ kind }) => kind === 'command-backgrounded')) return;
      hasWarnedAgent = true;
      live.outbox.tell(NOTE);
    },
  });
}
