import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import { listSegments } from '../registry/log.ts';
import { type Task, taskLogDir, taskRecordPath } from '../registry/registry.ts';
import { removeIfEmpty } from '../system/fs/durable.ts';

/** Removes a task's record and log, and nothing else that may lie in its folder. */
export async function removeTask({ key }: Task): Promise<void> {
  const dir = taskLogDir(key);
  for (const path of [...listSegments(dir).map((segment) => segment.path), join(dir, 'pipe')])
    await rm(path, { force: true });
  await rm(taskRecordPath(key), { force: true });
  await removeIfEmpty(join(dir, 'lock'));
  await removeIfEmpty(dir);
}
