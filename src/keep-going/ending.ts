import { existsSync } from 'node:fs';
import type { Resumption } from '../claude/cli/resume-arguments.ts';
import { NARROWEST_MODE } from '../claude/cli/resume-arguments.ts';
import type { ApiError } from '../claude/transcript/api-errors.ts';
import type { Run, Session } from '../feature/run.ts';
import type { EndReason } from '../store/journal.ts';
import type { Exit } from '../system/process/exit.ts';
import { exitCodeOf } from '../system/process/exit.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import type { Pending } from './pending.ts';

/** How a Claude Code process ended, and all that is needed to open its session again. */
export type Ending = {
  reason: EndReason;
  /** In words, such as "killed by SIGKILL". */
  cause: string;
  /** Undefined if nothing was said in it. */
  session: Session | undefined;
  /** Old versions write a session down only with its first reply, so there may be nothing to resume. */
  unwrittenRequest: string | undefined;
  /** Where its session began, which under -w is the worktree. */
  cwd: string;
  resumption: Omit<Resumption, 'sessionId'>;
  wasPrompted: boolean;
  isErrorAtStart: boolean;
  wasUnderWay: boolean;
  hasProgress: boolean;
  /** The error that its last turn ended on. */
  error: ApiError | undefined;
  /** What the agent should know when it goes on. */
  notes: string[];
};

/** Claude Code turns these two signals into exit codes. */
const HANDLED_SIGNALS: Record<number, NodeJS.Signals> = { 129: 'SIGHUP', 143: 'SIGTERM' };

/** Gathers an `Ending` as the run goes. Returns the function that gives it, once Claude Code has ended. */
export function watchEnding(run: Run, pending: Pending): (session: Session | undefined) => Promise<Ending> {
  const resumption: Ending['resumption'] = {};
  let firstModel: string | undefined;
  let hasBegun = false;
  let promptedIn: string | undefined;
  let latestRequest: string | undefined;
  let saidGoodbye = false;

  const { live } = run;
  const lastError = (): ApiError | undefined =>
    live.state.turn.phase === 'failed' ? live.state.turn.error : undefined;

  run.events.on('restarting', {
    prompted({ request, cwd }) {
      resumption.firstPrompt ??= request;
      latestRequest = request;
      promptedIn ??= cwd;
      hasBegun = true;
    },
    contextReset({ source }) {
      if (source !== 'compact') latestRequest = undefined;
      saidGoodbye = false;
    },
    sessionEnding({ isClear }) {
      saidGoodbye = !isClear;
    },
    step({ step: { model }, isNew }) {
      if (!isNew || !model) return;
      firstModel ??= model;
      resumption.model = model === firstModel ? undefined : model;
    },
  });

  function classify(exit: Exit | undefined): Pick<Ending, 'reason' | 'cause'> {
    if (!exit) return { reason: saidGoodbye ? 'exit' : 'crash', cause: 'ended' };
    const sentSignal = run.claude.sentSignal?.();
    const signal = 'signal' in exit ? exit.signal : HANDLED_SIGNALS[exit.code];
    const cause = signal ? `was killed by ${signal}` : `exited with code ${exitCodeOf(exit)}`;
    if (sentSignal || signal === 'SIGINT' || signal === 'SIGPIPE')
      return { reason: sentSignal === 'SIGHUP' ? 'hang-up' : 'exit', cause };
    // An exit code that follows an API error is Claude Code's own verdict on it.
    const isAbnormal = exitCodeOf(exit) !== 0 && hasBegun && !saidGoodbye && !lastError();
    return { reason: signal || isAbnormal ? 'crash' : 'exit', cause };
  }

  return async (current) => {
    const digest = await current?.transcript.digest();
    const { openCalls, subagents, repliedAt, permissionMode, mayHaveChangedMode } = live.state;
    const calls = [...openCalls.values()].map(
      ({ tool, input }) => `${tool} ${shorten(oneLine(JSON.stringify(input ?? {})), 300)}`,
    );
    const exit = await run.claude.ended;
    const isWritten = Boolean(current?.transcript.exists && digest?.requests.length);
    const home = digest?.cwd ?? promptedIn;
    return {
      ...classify(exit),
      session: isWritten || latestRequest ? current : undefined,
      unwrittenRequest: isWritten ? undefined : latestRequest,
      cwd: home && existsSync(home) && run.invocation.makesWorktree ? home : run.cwd,
      resumption: { ...resumption, permissionMode: mayHaveChangedMode ? NARROWEST_MODE : permissionMode },
      wasPrompted: hasBegun,
      isErrorAtStart:
        exit !== undefined && 'code' in exit && exit.code !== 0 && !HANDLED_SIGNALS[exit.code] && !hasBegun,
      wasUnderWay: pending.isUnderWay,
      hasProgress: repliedAt !== undefined,
      error: lastError(),
      notes: [
        ...calls.map((call) => `This call was cut off. Its outcome is unknown, and it may still be running: ${call}`),
        ...(subagents.length > 0
          ? [
              `These subagents stopped, and were not started again: ${subagents.join(', ')}. Their partial reports are listed below.`,
            ]
          : []),
      ],
    };
  };
}
