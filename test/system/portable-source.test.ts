import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { afterEach, describe, expect, it, onTestFinished, vi } from 'vitest';
import { dateOfStart, portableSource } from '../../src/system/process/portable-source.ts';
import { until } from '../rig/wait.ts';

vi.mock('node:child_process', async (original) => {
  const real = await original();
  return { ...real, spawn: vi.fn(real.spawn), spawnSync: vi.fn(real.spawnSync) };
});
afterEach(() => vi.useRealTimers());

function startSleep() {
  const child = spawn('sleep', ['600'], { stdio: ['ignore', 'pipe', 'pipe'] });
  onTestFinished(() => child.kill());
  return child;
}

it('follows a process with no further child, and sees its end at once', async () => {
  const child = startSleep();
  const { startTime } = (await portableSource.list()).find(({ pid }) => pid === child.pid);
  expect(Math.abs(dateOfStart(startTime) - Date.now())).toBeLessThan(120_000);
  vi.clearAllMocks();
  for (let looks = 0; looks < 100; looks++) expect(portableSource.isRunning(child.pid, startTime)).toBe(true);
  child.kill();
  await once(child, 'exit');
  expect(portableSource.isRunning(child.pid, startTime)).toBe(false);
  expect([spawn.mock.calls, spawnSync.mock.calls]).toEqual([[], []]);
});

it('looks a process up with one child that it does not block on, however often it is asked', async () => {
  const { pid } = startSleep();
  vi.clearAllMocks();
  const startTime = await portableSource.lookUp(pid);
  expect(await portableSource.lookUp(pid)).toBe(startTime);
  expect(portableSource.isRunning(pid, startTime)).toBe(true);
  expect([spawn.mock.calls.length, spawnSync.mock.calls.length]).toEqual([1, 0]);
  expect(portableSource.startTime(pid)).toBe(startTime);
});

it('notices in time that a pid it follows has gone to another process', async () => {
  const { pid } = startSleep();
  spawnSync.mockReturnValueOnce({ status: 0, stdout: `${pid} 1 ${pid} S Mon Jan 1 00:00:00 2024`, stderr: '' });
  const startTime = portableSource.startTime(pid);
  expect(portableSource.isRunning(pid, startTime)).toBe(true);
  vi.setSystemTime(Date.now() + 60_000);
  portableSource.isRunning(pid, startTime);
  vi.useRealTimers();
  await until('the second look', () => !portableSource.isRunning(pid, startTime));
});

it('takes a live pid for the same process when ps is refused', () => {
  spawnSync.mockReturnValueOnce({ status: 1, stdout: '', stderr: 'ps: Operation not permitted' });
  expect(portableSource.isRunning(startSleep().pid, 'Mon-Jan-1-00:00:00-2024')).toBe(true);
});

it('gives up on an lsof that hangs, and ends it', async () => {
  const hanging = startSleep();
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  spawn.mockReturnValueOnce(hanging);
  const answer = portableSource.writersOf('/on/a/dead/mount');
  vi.advanceTimersByTime(5000);
  expect(await answer).toEqual([]);
  expect(hanging.killed).toBe(true);
});

describe('in a supervisor', () => {
  const LONG_AGO = 'Mon-Jan-1-00:00:00-2024';
  async function notBlocking() {
    vi.resetModules();
    const source = (await import('../../src/system/process/portable-source.ts')).portableSource;
    source.stopBlocking();
    vi.clearAllMocks();
    return source;
  }

  it('takes a new pid for the same process until one ps has answered, and blocks on none', async () => {
    const { pid } = startSleep();
    const source = await notBlocking();
    for (let looks = 0; looks < 100; looks++) expect(source.isRunning(pid, LONG_AGO)).toBe(true);
    await until('the answer', () => !source.isRunning(pid, LONG_AGO));
    expect([spawn.mock.calls.length, spawnSync.mock.calls.length]).toEqual([1, 0]);
  });

  it('does not pass that assumption off as the answer to a look-up', async () => {
    const { pid } = startSleep();
    const source = await notBlocking();
    source.isRunning(pid, LONG_AGO);
    expect(await source.lookUp(pid)).toBe(portableSource.startTime(pid));
  });

  it('knows from a listing that a later process has the pid, but not from an older one', async () => {
    const { pid } = startSleep();
    const source = await notBlocking();
    await source.refresh();
    expect(source.isRunning(pid, LONG_AGO)).toBe(false);
    expect(source.isRunning(pid, 'Fri-Jan-1-00:00:00-2100')).toBe(true);
  });
});

it('confirms a process without blocking, whatever it has just heard of an earlier one with that pid', async () => {
  const { pid } = startSleep();
  const { startTime } = (await portableSource.list()).find((row) => row.pid === pid);
  vi.resetModules();
  const source = (await import('../../src/system/process/portable-source.ts')).portableSource;
  spawnSync.mockReturnValueOnce({ status: 0, stdout: `${pid} 1 ${pid} S Mon Jan 1 00:00:00 2024`, stderr: '' });
  source.startTime(pid);
  vi.clearAllMocks();
  expect(await source.confirmRunning(pid, startTime)).toBe(true);
  expect(await source.confirmRunning(pid, 'Tue-Jan-2-00:00:00-2024')).toBe(false);
  expect(spawnSync).not.toHaveBeenCalled();
});
