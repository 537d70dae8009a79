import type { CommandModule } from 'yargs';

/** Each command loads only when it is asked for. No name may be one of Claude Code's, since people alias it to us. */
export const COMMANDS: Record<string, () => Promise<{ command: CommandModule }>> = {
  // Transcripts
  // Subagents
  // Background commands
  // Working state and set-up
};
