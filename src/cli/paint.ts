import type { Outcome } from '../store/standing.ts';
import { needsRestore } from '../transcripts/health.ts';
import type { SessionState, SessionSummary } from '../transcripts/summary.ts';
import type { Style } from './output.ts';

export function paintHealth(text: string, health: SessionSummary['health'], style: Style): string {
  if (health === 'unreadable' || health === 'unprotected' || needsRestore(health)) return style.red(text);
  return (health === 'ok' ? style.green : health === 'behind' ? style.yellow : style.dim)(text);
}

export function paintState(text: string, state: SessionState, style: Style): string {
  return { working: style.green, idle: String, 'needs-you': style.yellow, stalled: style.red, ended: style.dim }[state](
    text,
  );
}

export function paintOutcome(text: string, outcome: Outcome, style: Style): string {
  if (outcome === 'stuck' || outcome === 'failed' || outcome === 'cut-off') return style.red(text);
  return { working: style.green, waiting: style.yellow, unfinished: style.yellow, finished: style.dim }[outcome](text);
}

export function describeState({
  state,
  background,
  unseen,
}: Pick<SessionSummary, 'state' | 'background' | 'unseen'>): string {
  return `${state}${background ? ', background' : ''}${unseen ? ', no terminal' : ''}`;
}
