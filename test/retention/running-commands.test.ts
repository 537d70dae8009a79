import { expect, it, vi } from 'vitest';
import { expire } from '../../src/retention/prune.ts';
import { nativeSource } from '../../src/system/process/table.ts';
import { DAY_MS } from '../../src/system/time.ts';
import { madeUpTask } from '../tasks/made-up-task.ts';

it('asks only about old running commands, and after one listing, so that no key waits for ps', async () => {
  const [refresh, isRunning] = ['refresh', 'isRunning'].map((name) => vi.spyOn(nativeSource, name));
  const cleanUp = (cutoff) => expire([], cutoff, { isDryRun: false, takesUnreported: false });
  await madeUpTask({ kept: true, startedAt: new Date().toISOString() });
  isRunning.mockClear();
  expect(await cleanUp(Date.now() - DAY_MS)).toEqual([]);
  expect(isRunning).not.toHaveBeenCalled();

  expect(await cleanUp(Date.now() + DAY_MS)).toEqual([]);
  expect(isRunning).toHaveBeenCalledAfter(refresh);
});
