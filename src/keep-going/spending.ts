import type { Run } from '../feature/run.ts';
import type { Launch } from '../store/launches.ts';

/**
 * Returns the function that says what a -p run has used over all its starts. Claude Code counts `--max-turns` and
 * `--max-budget-usd` from the start of each process, and loses the cost of one that is killed.
 */
export function watchSpending({ events, live, invocation, restart, claude }: Run): () => Launch['spent'] {
  if (!invocation.print) return () => undefined;
  const earlier = restart?.launch.spent ?? { turns: 0, usd: 0, sessionUsd: null };
  /** One reply spans several records. `--max-turns` counts those that call a tool. */
  const turns = new Set<string | undefined>();
  /** What earlier processes cost and this one does not know of. It does know of one that exited in good order. */
  let forgottenUsd = 0;

  events.on('counting the cost', {
    step({ step, isNew }) {
      if (isNew && step.entries.some(({ kind }) => kind === 'tool-call')) turns.add(step.replyId);
    },
    changed({ state: { cost }, before }) {
      if (!cost || before.cost || earlier.sessionUsd === null) return;
      forgottenUsd = Math.max(0, earlier.sessionUsd - cost.atStart);
      claude.addToResult?.({ usd: forgottenUsd });
    },
  });

  return () => {
    const { cost, repliedAt } = live.state;
    const turnsInAll = earlier.turns + turns.size;
    if (!cost)
      return { ...earlier, turns: turnsInAll, ...(repliedAt !== undefined && { usd: null, sessionUsd: null }) };
    const usd = earlier.usd === null ? null : earlier.usd + cost.now - cost.atStart;
    return { turns: turnsInAll, usd, sessionUsd: cost.now + forgottenUsd };
  };
}
