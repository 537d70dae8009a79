import { readdir, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { firstMessageIn } from '../claude/transcript/steps.ts';
import { removeSecondHome, updateSecondHome } from '../store/second-home.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { lockDir } from '../store/session-folder.ts';
import { standingPath } from '../store/standing.ts';
import { pathsOf, readIndex, writeIndex } from '../store/transcript-index.ts';
import { ifExists, SafeError } from '../system/errors.ts';
import { clearCaches } from '../system/fs/cache.ts';
import { withLock } from '../system/fs/lock.ts';
import { backUp } from './backup.ts';
import { withLockIfClosed } from './restore.ts';

/**
 * Accepts the user's edit of a transcript, and deletes every earlier copy with its snapshots. Resolves to the files
 * that it removed.
 */
export function acceptEdit(folder: SessionFolder, transcriptPath: string): Promise<string[]> {
  return withLockIfClosed(folder, async () => {
    if (!(await ifExists(firstMessageIn(transcriptPath))))
      throw new SafeError(
        'NO_TRANSCRIPT',
        `${transcriptPath} holds no message, so accepting it would drop the whole session.`,
        {
          hint: `To get it back: claude-safe restore ${folder.sessionId}. To be rid of it: claude-safe prune ${folder.sessionId}`,
        },
      );
    // The edited text is saved before any earlier copy is deleted.
    await backUp(folder, transcriptPath, { cause: 'restored' });
    return withLock(lockDir(folder, 'transcript'), async () => {
      const index = await readIndex(folder);
      const dropped = [index.generations, ...Object.values(index.side)].flatMap((generations) =>
        generations.splice(0, generations.length - 1),
      );
      index.snapshots = index.snapshots.filter(({ file }) => file === index.generations[0]?.file);
      const torn = (await readdir(folder.transcript)).filter((name) => name.startsWith('fragment-'));
      const paths = [...pathsOf(folder.transcript, dropped), ...torn.map((name) => join(folder.transcript, name))];
      await removeSecondHome(folder);
      await writeIndex(folder, index);
      // These two files can quote the text that the user has just removed.
      for (const path of [standingPath(folder), join(folder.transcript, 'account.json')])
        await rm(path, { force: true });
      for (const path of paths) await rm(path, { force: true });
      clearCaches();
      await updateSecondHome(folder);
      return paths;
    });
  });
}
