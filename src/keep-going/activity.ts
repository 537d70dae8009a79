import type { HookEvent } from '../claude/hooks/events.ts';
import type { ApiError } from '../claude/transcript/api-errors.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Run } from '../feature/run.ts';
import type { ActivityState } from '../protocol/messages.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

const ENDS_BEING_SENT_BACK: Entry['kind'][] = ['reply', 'tool-call', 'api-error', 'interruption', 'turn-over'];

/**
 * Follows what the main conversation is doing, from hooks, keys and the transcript. Emits `activity`.
 * The module's reports of turns are no guide: they can arrive after the hooks of what followed.
 */
export class Activity {
  state: ActivityState = 'idle';
  /** When the state last changed, or the model last replied. */
  since = Date.now();
  error: ApiError | undefined;
  /** The calls that have no result yet, in words, by their ids. */
  readonly openCalls = new Map<string, string>();
  subagents: string[] = [];
  /** Whether the model has replied in this process. */
  hasProgress = false;
  /** Claude Code has yet to show that it is up, or to take the prompt that it was started with. */
  isStarting: boolean;
  private commands = 0;
  private scheduled = 0;
  private isResetting = false;
  private hasLeftQueue = false;
  /** The transcript lags, so a line from before this time says nothing of the present. */
  private knownAt = '';
  /** What hooks, keys and turns show. Our Stop hook cannot see that another has sent the agent back to work. */
  private shown: ActivityState = 'idle';
  /** Nothing has followed such a hook's words in the transcript. They may be written before or after ours runs. */
  private isSentBack = false;

  constructor(private readonly run: Run) {
    this.isStarting = run.invocation.startsTurn || !run.hooksOffBy;
    run.claude.keyboard?.onKey((key) => {
      if (key === 'escape' || key === 'interrupt') this.callOff();
      else if (this.state === 'needs-you' && (key === 'enter' || key === 'text' || key === 'click'))
        this.become('working');
    });
    run.events.on('the state of the run', {
      hook: ({ event }) => this.onHook(event),
      step: ({ step, isNew }) => isNew && this.onStep(step),
      subagents: ({ running }) => {
        this.subagents = running;
      },
      commands: ({ awaited }) => {
        this.commands = awaited;
      },
      reset: ({ request }) => {
        this.isResetting = request?.resume === true;
      },
    });
  }

  /** Whether a death at this moment would cut work short. */
  get isUnderWay(): boolean {
    return this.state === 'working' || this.state === 'needs-you' || this.isResetting || this.subagents.length > 0;
  }

  /** Whether something may yet start a turn by itself. */
  get isAwaiting(): boolean {
    return this.subagents.length + this.commands + this.scheduled > 0 || this.isResetting;
  }

  private onHook(event: HookEvent): void {
    if (!this.run.invocation.startsTurn) this.isStarting = false;
    if (event.kind === 'dialog') this.become('needs-you');
    if (event.agentId) return;
    if (event.kind === 'prompt') this.error = undefined;
    if (event.kind === 'prompt' || event.kind === 'tool-end') this.become('working');
    if (event.kind === 'session-start' && event.source !== 'compact') this.callOff();
    if (event.kind !== 'turn-end') return;
    this.scheduled = event.scheduledJobs;
    // Old versions end a failed turn with the ordinary hook.
    this.become(event.error || this.error ? 'stalled' : 'idle');
  }

  private onStep({ entries, at = '' }: Step): void {
    for (const entry of entries) {
      const isNews = at >= this.knownAt;
      if (entry.kind === 'tool-call')
        this.openCalls.set(
          entry.toolUseId,
          `${entry.tool} ${shorten(oneLine(JSON.stringify(entry.input ?? {})), 300)}`,
        );
      if (entry.kind === 'tool-result') this.openCalls.delete(entry.toolUseId);
      if (entry.kind === 'request' || entry.kind === 'boundary') this.openCalls.clear();
      if (entry.kind === 'reply' || entry.kind === 'tool-call')
        [this.hasProgress, this.error, this.since] = [true, undefined, Date.now()];
      if (entry.kind === 'api-error') this.error = entry;
      if (this.hasProgress) this.isStarting = false;
      if ((isNews || this.state === 'idle') && entry.kind === 'api-error') this.become('stalled', at);

      if (isNews && entry.kind === 'interruption') this.become('idle', at);
      // Old versions fire no hook for a turn that a notice starts, and the module reports only some tools.
      if (isNews && (entry.kind === 'tool-result' || (entry.kind === 'tool-call' && this.state !== 'needs-you')))
        this.become('working', at);
      // A prompt that waited in the queue starts its turn with no hook.
      if (isNews && entry.kind === 'request' && this.hasLeftQueue) this.become('working', at);
      if (entry.kind === 'request') this.hasLeftQueue = false;
      if (entry.kind === 'cue' && entry.cue === 'queue-left') this.hasLeftQueue = true;
      if (isNews && entry.kind === 'reply' && this.isSentBack) this.become('working', at);
      if (entry.kind === 'sent-back' || ENDS_BEING_SENT_BACK.includes(entry.kind)) {
        this.isSentBack = entry.kind === 'sent-back';
        this.publish();
      }
    }
  }

  private callOff(): void {
    this.isSentBack = false;
    this.become('idle');
  }

  private become(state: ActivityState, at = new Date().toISOString()): void {
    this.knownAt = at;
    this.shown = state;
    if (state !== 'idle') this.isStarting = false;
    this.publish();
  }

  private publish(): void {
    const state = this.shown === 'idle' && this.isSentBack ? 'working' : this.shown;
    if (state === this.state) return;
    this.state = state;
    this.since = Date.now();
    void this.run.events.emit('activity', { state });
  }
}
