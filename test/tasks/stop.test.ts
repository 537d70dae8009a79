import { writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import treeKill from 'tree-kill';
import { beforeEach, expect, it, vi } from 'vitest';
import { taskLogDir } from '../../src/registry/registry.ts';
import { makePrivateDir } from '../../src/system/fs/durable.ts';
import { identify, isAlive } from '../../src/system/process/identity.ts';
import { nativeSource } from '../../src/system/process/table.ts';
import { stopTask } from '../../src/tasks/stop.ts';
import { until } from '../rig/wait.ts';
import { madeUpTask, startShell } from './made-up-task.ts';

vi.mock('tree-kill', async (original) => ({ default: vi.fn((await original()).default) }));
beforeEach(() => void treeKill.mockClear());

const SLEEPER = 'echo ready; exec sleep 600';

it('calls tree-kill for a command that ignores TERM, and not for one that obeys it', async () => {
  const obeying = await startShell(SLEEPER);
  await stopTask((await madeUpTask({ process: obeying.identity })).key);
  expect(treeKill).not.toHaveBeenCalled();

  const stubborn = await startShell(`trap '' TERM; ${SLEEPER}`);
  const result = await stopTask((await madeUpTask({ process: stubborn.identity })).key, { graceMs: 0 });
  expect(treeKill).toHaveBeenCalledWith(stubborn.identity.pid, 'SIGKILL', expect.any(Function));
  expect(result).toMatchObject({ survivors: [], task: { status: 'stopped' } });
  expect([obeying, stubborn].some(({ identity }) => isAlive(identity))).toBe(false);
});

it.each([{ startTime: '1' }, { bootId: 'an earlier boot' }])('spares a process that differs in %j', async (change) => {
  const { identity } = await startShell(SLEEPER);
  const recorded = { ...identity, ...change };
  await stopTask((await madeUpTask({ process: recorded, leftBehind: [recorded] })).key);
  expect(isAlive(identity)).toBe(true);
});

it("spares a group that has the shell's number but no process of the command", async () => {
  const { child, identity, printed } = await startShell('sleep 600 & echo $!; read -r line');
  child.stdin.end();
  await until('the shell to exit', () => !isAlive(identity));
  await stopTask((await madeUpTask({ process: identity })).key);
  expect(identify(Number(printed))).toBeDefined();
});

it("ends the shell's group, though a member has left its tree", async () => {
  const { identity, printed } = await startShell('echo $(sleep 600 >/dev/null & echo $!); exec sleep 600');
  await stopTask((await madeUpTask({ process: identity })).key);
  expect(identify(Number(printed))).toBeUndefined();
});

it('spares the keeper, which has yet to record the end', async () => {
  const { identity } = await startShell(SLEEPER, { CLAUDE_SAFE_RUN_TASK: `k${process.pid}` });
  await stopTask((await madeUpTask({ key: `k${process.pid}`, watcher: identity })).key);
  expect(isAlive(identity)).toBe(true);
});

it('ends a command even when its record cannot be written, and then says so', async () => {
  const { identity } = await startShell(SLEEPER);
  const { key } = await madeUpTask({ process: identity });
  await makePrivateDir(dirname(taskLogDir(key)));
  writeFileSync(taskLogDir(key), 'a file is in the way of the lock');
  await expect(stopTask(key)).rejects.toThrow();
  expect(isAlive(identity)).toBe(false);
});

it('does not report success for a command that it could not end', async () => {
  const { identity } = await startShell(SLEEPER);
  const { key } = await madeUpTask({ process: { ...identity, startTime: 'unknown' } });
  // As where ps cannot run: the pid is alive, and nothing proves whose it is.
  const spy = vi.spyOn(nativeSource, 'isRunning').mockReturnValue(true);
  expect(await stopTask(key).finally(() => spy.mockRestore())).toMatchObject({
    survivors: [identity.pid],
    task: { status: 'running' },
  });
});
