import type { Compaction } from '../feature/live.ts';
import type { Observation } from './observations.ts';

/**
 * The part of the reducer that follows a compaction. A subagent's compaction fires the very same hooks as the main
 * conversation's, so only a summary in the main transcript proves that ours is done.
 */
export function advanceCompaction(compaction: Compaction | undefined, seen: Observation): Compaction | undefined {
  if (seen.kind === 'session-left') return undefined;
  if (seen.kind === 'compaction-started') return { phase: 'summarising', trigger: seen.trigger, startedAt: seen.at };
  if (seen.kind === 'summary') return withSummary(compaction, seen);
  if (!compaction || isSettled(compaction)) return compaction;
  const isSummarising = compaction.phase === 'summarising';
  const failed = (error: string): Compaction => ({ ...compaction, phase: 'failed', error });
  switch (seen.kind) {
    case 'summary-made':
      return { ...compaction, summary: seen.summary };
    case 'context-started':
      return { ...compaction, phase: seen.isCompaction ? 'summarised' : 'abandoned' };
    case 'compaction-failed':
      return compaction.phase === 'summarised' ? compaction : failed(seen.error);
    case 'api-error':
      return isSummarising ? failed(seen.error.text) : compaction;
    case 'stopping':
      return isSummarising && seen.error ? failed(seen.error.text) : { ...compaction, phase: 'abandoned' };
    case 'prompt':
    case 'turn-started':
    case 'reply':
    case 'call':
      return { ...compaction, phase: 'abandoned' };
    default:
      return compaction;
  }
}

function withSummary(
  compaction: Compaction | undefined,
  { summary, error, at }: Extract<Observation, { kind: 'summary' }>,
): Compaction {
  // With hooks off, the summary is the first that we hear of it.
  const begun = compaction && !isSettled(compaction) ? compaction : { trigger: 'auto' as const, startedAt: at };
  return error
    ? { ...begun, summary, phase: 'failed', error, isErrorTheSummary: true }
    : { ...begun, summary: compaction === begun ? (compaction.summary ?? summary) : summary, phase: 'recorded' };
}

function isSettled({ phase }: Compaction): boolean {
  return phase === 'recorded' || phase === 'failed';
}
