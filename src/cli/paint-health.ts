import { needsRestore } from '../transcripts/health.ts';
import type { SessionSummary } from '../transcripts/summary.ts';
import type { Style } from './output.ts';

export function paintHealth(text: string, health: SessionSummary['health'], style: Style): string {
  if (health === 'unreadable' || needsRestore(health)) return style.red(text);
  return (health === 'ok' ? style.green : health === 'behind' ? style.yellow : style.dim)(text);
}
