import type { Session } from '../feature/run.ts';

/** A sign of which session Claude Code has open. */
export type Sighting = { sessionId: string; transcriptPath?: string; cwd?: string };

/** The supervisor opens and closes sessions as we see Claude Code move between them. */
export type SessionFollower = {
  readonly current: Session | undefined;
  /** `isStart` is true for a sighting that can only come from the open session, and never from one that was left. */
  follow(sighting: Sighting, isStart: boolean): Promise<Session>;
  /** Whether this session was moved here from the foreground. Entering it then links the two. */
  findOrigin(sighting: Sighting): Promise<boolean>;
};
