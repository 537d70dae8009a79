import type { Digest } from '../claude/transcript/digest.ts';
import type { Commit } from './git.ts';

/** Work that goes on this long after a checkpoint makes it stale, even with no edit, command or request. */
const STALE_AFTER_MS = 30 * 60_000;

type Saved = { savedAt: string };

/** What has happened since a checkpoint was saved. The lists have the oldest first. */
export type Progress = {
  requests: number;
  files: string[];
  commands: string[];
  commits: Commit[];
  hasGoneOnLong: boolean;
};

/** Undefined if nothing has happened that could have overtaken the checkpoint's next action. */
export function progressSince({ savedAt }: Saved, digest: Digest, commits: Commit[] = []): Progress | undefined {
  const isLater = ({ at = '' }: { at?: string }): boolean => at > savedAt;
  const progress: Progress = {
    requests: digest.requests.filter(isLater).length,
    files: digest.changedFiles.filter(isLater).map(({ path }) => path),
    commands: digest.recentCommands.filter(isLater).map(({ command }) => command),
    commits: commits.filter(isLater),
    hasGoneOnLong: Date.parse(digest.activeAt ?? savedAt) - Date.parse(savedAt) > STALE_AFTER_MS,
  };
  const changes = progress.requests + progress.files.length + progress.commands.length + progress.commits.length;
  return changes > 0 || progress.hasGoneOnLong ? progress : undefined;
}

export function isStale(checkpoint: Saved, digest: Digest, commits?: Commit[]): boolean {
  return progressSince(checkpoint, digest, commits) !== undefined;
}
