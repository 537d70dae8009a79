import { existsSync } from 'node:fs';
import { dirname } from 'node:path';
import { listTranscripts, projectDirFor } from '../claude/transcript/files.ts';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { updateManifest } from '../store/manifest.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { explain } from '../system/errors.ts';
import type { Exit } from '../system/process/exit.ts';
import { count } from '../system/text/format.ts';
import { warn } from '../system/text/stdio.ts';
import { passThrough } from './pass-through.ts';

/** Runs Claude Code's `purge`, and marks the backups of what it deleted, so that we bring none of that back unasked. */
export async function purge(args: string[], flags: Partial<Settings>): Promise<Exit> {
  const before = await listTranscripts();
  const exit = await passThrough(args, flags);
  try {
    const left = new Set((await listTranscripts()).map(({ sessionId }) => sessionId));
    const gone = before.filter(({ sessionId }) => !left.has(sessionId));
    // With a project's folder go those of its sessions that only we still had.
    const projects = new Set(gone.map(({ path }) => dirname(path)).filter((dir) => !existsSync(dir)));
    let marked = 0;
    for (const { folder, manifest } of gone.length > 0
      ? await listSavedSessions((await loadSettings(flags)).backupDir)
      : []) {
      const isGone =
        gone.some(({ sessionId }) => sessionId === folder.sessionId) ||
        (manifest?.cwd && projects.has(projectDirFor(manifest.cwd)));
      if (!manifest || !isGone || left.has(folder.sessionId)) continue;
      await updateManifest(folder, (stored) => {
        stored.purgedAt = new Date().toISOString();
      });
      marked++;
    }
    if (marked > 0)
      warn(
        `Our backups of ${count(marked, 'purged session')} remain, and will not be brought back unasked. To remove them: claude-safe prune --purged`,
      );
  } catch (error) {
    warn(
      `Our backups remain, and could not be marked as purged; "claude-safe prune SESSION" removes one. ${explain(error)}`,
    );
  }
  return exit;
}
