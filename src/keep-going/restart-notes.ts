/** The calls that had no result when Claude Code died, each in a few words. `started` are known to have begun. */
export type OpenCalls = { all: string[]; started?: string[]; unapproved: string | undefined };

/** What the agent should know when it goes on in a new process. */
export function notesForRestart({ all, started = [], unapproved }: OpenCalls, subagents: readonly string[]): string[] {
  const ofCalls = all.map((call, index) => {
    if (call === unapproved) return `This call never ran, because it was still waiting for the user: ${call}`;
    return started.includes(call) || (index === 0 && !unapproved)
      ? `This call was cut off. Its outcome is unknown, and it may still be running: ${call}`
      : `This call has no result, and may not have started: ${call}`;
  });
  const stopped = `These subagents stopped, and were not started again: ${subagents.join(', ')}. Their partial reports are listed below.`;
  return subagents.length > 0 ? [...ofCalls, stopped] : ofCalls;
}
