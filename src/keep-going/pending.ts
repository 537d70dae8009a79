import type { Run } from '../feature/run.ts';

export type Pending = {
  /** Whether Claude Code's death at this moment would cut work short. */
  readonly isUnderWay: boolean;
  /** Whether something may yet start a turn by itself. */
  readonly isAwaiting: boolean;
};

/** Adds to the live state the work that our own features are waiting for. */
export function watchPending({ events, live }: Run): Pending {
  let commands = 0;
  let willResume = false;
  events.on('the state of the run', {
    commands({ awaited }) {
      commands = awaited;
    },
    reset({ request }) {
      willResume = request?.resume === true;
    },
  });
  return {
    get isUnderWay() {
      return live.state.isTurnRunning || live.state.subagents.length > 0 || willResume;
    },
    get isAwaiting() {
      return live.state.subagents.length + live.state.scheduledJobs + commands > 0 || willResume;
    },
  };
}
