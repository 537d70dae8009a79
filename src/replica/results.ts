// What a push and a pull report, also across the channel to the replica's process.

export type PushResult = {
  segments: number;
  /** As stored: compressed and encrypted. */
  bytes: number;
  /** The names of the branches that hold work which this folder lacks. Known only with `checks`. */
  otherBranches: string[];
  /** There is one such branch, and this folder has no work of its own beside it, so a pull would catch up. */
  isBehind: boolean;
};

export type PullResult = {
  sessionId: string;
  folder: string;
  /** `ahead` and `diverged`: this machine has work that the branch lacks, so nothing was changed here. */
  outcome: 'fetched' | 'updated' | 'current' | 'ahead' | 'diverged' | 'failed';
  bytes: number;
  /** The branches with work that this machine still lacks. */
  otherBranches: string[];
  /** Where the local files that gave way were put. */
  replaced: string[];
  /** Why it failed, or why only the start of the session came. */
  problem: string | null;
};
