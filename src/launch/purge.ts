import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { describePurge, type Holdings, hasPurged, readHoldings } from '../claude/cli/purge.ts';
import { projectDirFor } from '../claude/transcript/files.ts';
import { replicatedAmong } from '../replica/other-copy.ts';
import { describeOldText } from '../replica/wording.ts';
import { finishDeletions } from '../retention/prune.ts';
import { defaultBackupDir, loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { listSavedSessions } from '../store/sessions.ts';
import { explain } from '../system/errors.ts';
import { clearCaches } from '../system/fs/cache.ts';
import { isWithin } from '../system/fs/paths.ts';
import type { Exit } from '../system/process/exit.ts';
import { count } from '../system/text/format.ts';
import { shellQuote } from '../system/text/plain.ts';
import { warn } from '../system/text/stdio.ts';
import { passThrough } from './pass-through.ts';

/** Runs Claude Code's `purge`, and marks the backups of the purged sessions, so that we bring none back unasked. */
export async function purge(args: string[], flags: Partial<Settings>): Promise<Exit> {
  const before = await readHoldings();
  const exit = await passThrough(args, flags);
  try {
    await markPurged(args, await loadSettings(flags), before);
  } catch (error) {
    warn(
      `Our backups remain, and could not be marked as purged; "claude-safe prune SESSION" removes one. ${explain(error)}`,
    );
  }
  return exit;
}

async function markPurged(args: string[], settings: Settings, before: Holdings): Promise<void> {
  const after = await readHoldings();
  const { target, isConfirmed } = describePurge(args);
  const marked: SessionFolder[] = [];
  let unconfirmed = 0;
  for (const { folder, manifest } of await listSavedSessions(settings.backupDir)) {
    const { sessionId } = folder;
    if (!manifest || after.sessionIds.has(sessionId)) continue;
    // If Claude Code had deleted the transcript earlier, only the working folder shows whether the purge covers it.
    const ranIn = manifest.purgedAt || isOfAnotherAccount(folder.backupDir) ? undefined : manifest.cwd;
    const wasDeleted = before.sessionIds.has(sessionId) || (ranIn && hasPurged(ranIn, before, after));
    // For a project with no files left, Claude Code asks for no confirmation, so only --yes counts as one.
    const wasNamed = ranIn && target && isWithin(ranIn, target) && !existsSync(projectDirFor(ranIn));
    if (wasDeleted || (wasNamed && isConfirmed)) {
      await updateManifest(folder, (stored) => void Object.assign(stored, { purgedAt: new Date().toISOString() }));
      marked.push(folder);
    } else if (wasNamed) unconfirmed++;
  }
  if (marked.length > 0 || [...before.sessionIds].some((id) => !after.sessionIds.has(id))) {
    // The user cannot see these copies, and so would not know to remove them.
    await finishDeletions(settings.backupDir, Date.now(), false);
    clearCaches();
  }
  if (marked.length > 0)
    warn(
      `Our backups of ${count(marked.length, 'purged session')} remain, and will not be brought back unasked. To remove them: claude-safe prune --purged`,
    );
  const replicated = await replicatedAmong(marked, settings);
  if (replicated.length > 0) warn(describeOldText(replicated));
  if (unconfirmed > 0)
    warn(
      `Only our backups still hold ${count(unconfirmed, 'session')}, which --continue would bring back. To prevent that: claude-safe purge ${target === '/' ? '--all' : shellQuote(target ?? '')} --yes`,
    );
}

/** Each `CLAUDE_CONFIG_DIR` has a default backup dir inside it, and a purge concerns only the present one. */
function isOfAnotherAccount(backupDir: string): boolean {
  const own = defaultBackupDir();
  return backupDir !== own && basename(backupDir) === basename(own) && existsSync(`${dirname(backupDir)}/projects`);
}
