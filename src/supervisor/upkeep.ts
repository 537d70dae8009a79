import type { FSWatcher } from 'node:fs';
import { existsSync, watch } from 'node:fs';
import { basename } from 'node:path';
import pLimit from 'p-limit';
import { readPolicy } from '../claude/cli/policy.ts';
import { skillsEntry } from '../claude/cli/skills-dir.ts';
import type { InstalledPlugin } from '../claude/hooks/plugin.ts';
import { refreshSharedPlugin } from '../enable/shared-plugin.ts';
import type { Run } from '../feature/run.ts';
import type { SocketListener } from '../protocol/socket-listener.ts';
import { isRecorded } from '../store/runs.ts';
import { abbreviateHome, stateDir } from '../system/fs/paths.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { repeat } from '../system/repeat.ts';
import { LIVE_SESSIONS, type Sessions } from './sessions.ts';

/** We also poll, because some file systems cannot be watched. */
const POLL_MS = 2000;
/** We wait this long after a change, because an `rm -r` fails if we put a file back while it is still running. */
const SETTLE_MS = 25;

export type RunResources = { listeners: SocketListener[]; plugin: InstalledPlugin | undefined; sessions: Sessions };

/**
 * During a long run, the system may clean its temporary folder, or the user may delete ours. This recreates the sockets,
 * the plugin and the run's record, and tells the user what is lost. Returns the function that stops it.
 */
export function repairDeletedFiles(run: Run, { listeners, plugin, sessions }: RunResources): () => Promise<void> {
  const { messages, files } = run;
  const oneAtATime = pLimit(1);
  const watchers = new Map<string, { watcher: FSWatcher; inode: number }>();
  let settling: NodeJS.Timeout | undefined;
  let wasRecorded = false;
  let isStopped = false;

  async function repair(): Promise<void> {
    if (isStopped) return;
    await messages.guard('our hooks and tools', async () => {
      plugin?.repair();
      if (run.usesSharedPlugin && !existsSync(skillsEntry())) refreshSharedPlugin(await readPolicy());
      files.repair();
      for (const listener of listeners) await listener.repair();
    });
    await messages.guard(LIVE_SESSIONS, repairState);
    for (const dir of [files.dir, stateDir('runs'), ...(plugin ? [plugin.dir] : [])]) watchDir(dir);
  }

  async function repairState(): Promise<void> {
    const isThere = isRecorded(run.id);
    if (wasRecorded && !isThere) {
      await sessions.record();
      await run.events.emit('stateLost', {});
      messages.tell(
        `${abbreviateHome(stateDir())} was deleted, and with it the output of background commands so far. Backups are not affected, and protection goes on.`,
      );
    }
    wasRecorded ||= isThere;
  }

  function watchDir(dir: string): void {
    const inode = statIfExists(dir)?.ino;
    if (isStopped || inode === undefined || watchers.get(dir)?.inode === inode) return;
    watchers.get(dir)?.watcher.close();
    try {
      watchers.set(dir, {
        watcher: watch(dir, { persistent: false }, (_, name) => onChange(dir, name)).on('error', () => {}),
        inode,
      });
    } catch (error) {
      // Polling still finds the changes in this folder.
      run.log.debug({ err: error, dir }, 'cannot watch');
    }
  }

  function onChange(dir: string, name: string | null): void {
    // A new folder can get the inode of the one that was removed.
    if (name === basename(dir)) {
      watchers.get(dir)?.watcher.close();
      watchers.delete(dir);
    }
    clearTimeout(settling);
    settling = setTimeout(() => oneAtATime(repair), SETTLE_MS).unref();
  }

  const stopPolling = repeat(POLL_MS, () => oneAtATime(repair));
  run.events.on(LIVE_SESSIONS, { entered: () => oneAtATime(repair) });
  return () =>
    oneAtATime(() => {
      isStopped = true;
      stopPolling();
      for (const { watcher } of watchers.values()) watcher.close();
    });
}
