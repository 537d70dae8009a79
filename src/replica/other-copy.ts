// The replica as the commands that remove data see it: a copy to rely on, or one that keeps what should be gone.

import type { Settings } from '../settings/schema.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { explain } from '../system/errors.ts';
import { warn } from '../system/text/stdio.ts';
import { replicaOf } from './config.ts';
import { readLedger } from './ledger.ts';
import { ReplicaWorker } from './worker.ts';

export type CopyCheck = (folder: SessionFolder) => Promise<boolean>;

/** Lends `work` a check of whether the replica proves to hold all of a folder. After a failure, the answer is no. */
export async function withReplicaCheck<T>(settings: Settings, work: (check?: CopyCheck) => Promise<T>): Promise<T> {
  const config = replicaOf(settings);
  if (!config) return work();
  const worker = new ReplicaWorker(config);
  let hasFailed = false;
  const check: CopyCheck = async (folder) => {
    try {
      return !hasFailed && (await worker.run('holdsAllOf', { folder }));
    } catch (error) {
      hasFailed = true;
      warn(`The replica could not be checked, so it does not count as a copy. ${explain(error)}`);
      return false;
    }
  };
  return work(check).finally(() => worker.stop());
}

/** The ids of those of these sessions that have been sent to the replica, or fetched from it. */
export async function replicatedAmong(folders: SessionFolder[], settings: Settings): Promise<string[]> {
  const url = replicaOf(settings)?.url;
  const ids = new Set<string>();
  for (const folder of folders) if (url && (await readLedger(folder, url))) ids.add(folder.sessionId);
  return [...ids];
}
