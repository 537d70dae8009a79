import { withVisibleControls } from '../system/text/plain.ts';
import type { CheckpointInput } from './checkpoint-input.ts';

const CHECKPOINT_HEADING = '# Current task\n\n## Quick Recovery\n';

export function renderCheckpoint(checkpoint: CheckpointInput & { savedAt: string }): string {
  const {
    task,
    step,
    status = 'in progress',
    nextAction,
    pinned,
    context,
    state,
    completedSteps,
    savedAt,
  } = checkpoint;
  const facts = Object.entries({ Task: task, Step: step, Status: status, 'Next action': nextAction, Saved: savedAt });
  const list = (title: string, items: string[] = []): string[] =>
    items.length > 0 ? [title, items.map(bullet).join('\n')] : [];
  return withVisibleControls(
    `${[
      CHECKPOINT_HEADING.trimEnd(),
      facts.flatMap(([label, value]) => (value ? bullet(`**${label}:** ${value}`) : [])).join('\n'),
      ...list('### Pinned', pinned),
      ...list('### Files modified', describeFiles(checkpoint)),
      ...list('### Critical context', context ? [context] : []),
      ...list('## Completed steps', completedSteps),
      ...list('## Decisions', describeDecisions(checkpoint)),
      ...(state ? ['## State', JSON.stringify(state, null, 2).replace(/^/gm, '    ')] : []),
    ].join('\n\n')}\n`,
  );
}

export function describeFiles({ files = [] }: CheckpointInput): string[] {
  return files.map(({ path, purpose }) => (purpose ? `${path}: ${purpose}` : path));
}

export function describeDecisions({ decisions = [] }: CheckpointInput): string[] {
  return decisions.map(({ decision, reason }) => (reason ? `${decision} (why: ${reason})` : decision));
}

/** Later lines are indented, so that a line of the agent's cannot pass for a heading of ours. */
function bullet(text: string): string {
  return `- ${text.replace(/\r\n?|\n/g, '\n    ')}`;
}
