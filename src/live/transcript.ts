import type { Entry } from '../claude/transcript/entries.ts';
import { settingChangeIn } from '../claude/transcript/setting-changes.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Observation, Sign } from './observations.ts';

/** What a new line of the main transcript shows about the state. */
export function observationsIn(step: Step): Observation[] {
  const at = Date.parse(step.at ?? '') || Date.now();
  return step.entries
    .flatMap((entry) => settingChangeIn(entry) ?? signOf(entry, step) ?? [])
    .map((sign) => ({ ...sign, at }));
}

function signOf(entry: Entry, { isFinalReply }: Step): Sign | undefined {
  switch (entry.kind) {
    case 'request':
    case 'prompt-blocked':
    case 'interruption':
    case 'sent-back':
    case 'turn-over':
      return { kind: entry.kind };
    case 'reply':
      return { kind: 'reply', isFinal: isFinalReply };
    case 'tool-call':
      return { kind: 'call', id: entry.toolUseId, call: { tool: entry.tool, input: entry.input } };
    case 'tool-result':
      return { kind: 'result', id: entry.toolUseId };
    case 'api-error':
      return { kind: 'api-error', error: entry };
    case 'possible-request':
      return entry.via === 'queue' ? { kind: 'queued', text: entry.text } : undefined;
    case 'cue':
      return entry.cue === 'queue-left' || entry.cue === 'queue-absorbed' ? { kind: 'queue-emptied' } : undefined;
    case 'summary':
      return { kind: 'summary', summary: entry.text, error: entry.error };
    case 'compaction-error':
      return { kind: 'compaction-failed', error: entry.error };
    default:
      return undefined;
  }
}
