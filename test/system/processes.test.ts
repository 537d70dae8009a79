import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { join, relative } from 'node:path';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { findPrograms } from '../../src/system/process/find-program.ts';
import { identify, isAlive, sendSignal } from '../../src/system/process/identity.ts';
import { portableSource } from '../../src/system/process/portable-source.ts';
import { procSource } from '../../src/system/process/proc-source.ts';
import { runProgram } from '../../src/system/process/run-program.ts';
import { kill, readText, scratchDir, until } from '../rig/index.ts';

const hasLsof = [...findPrograms('lsof', '/bin:/usr/bin:/usr/sbin')].length > 0;

describe.for([
  ['/proc', procSource, existsSync('/proc/self')],
  ['ps and lsof', portableSource, hasLsof],
])('processes seen through %s', ([, source, isAvailable]) => {
  it.skipIf(!isAvailable)('are known by identity, marker and output', async () => {
    const output = join(scratchDir(), 'an output');
    const descriptor = openSync(output, 'w');
    const child = spawn('sleep', ['600'], {
      detached: true,
      env: { PATH: '/bin:/usr/bin', MARK: `m${process.pid}` },
      stdio: ['ignore', descriptor, 'ignore'],
    });
    onTestFinished(() => child.kill());
    closeSync(descriptor);
    await once(child, 'spawn');

    const identity = identify(child.pid, source);
    expect(isAlive(identity, source)).toBe(true);
    expect(
      isAlive({ ...identity, startTime: 'other' }, source) || isAlive({ ...identity, bootId: 'other' }, source),
    ).toBe(false);
    expect(await source.list()).toContainEqual({
      pid: child.pid,
      parent: process.pid,
      group: child.pid,
      startTime: identity.startTime,
    });
    expect(await source.withEnvironment(`MARK=m${process.pid}`)).toEqual([child.pid]);
    expect(await source.stdoutOf(child.pid)).toBe(output);
    expect(await source.writersOf(output)).toEqual([child.pid]);
    child.kill();
    await once(child, 'exit');
    expect(isAlive(identity, source)).toBe(false);
  });
});

it.each([0, 1, -1])('refuses to address pid %i', (pid) => {
  expect(sendSignal(pid, 0)).toBe(false);
});

it('finds no program through a relative folder on the PATH, which a project could supply', () => {
  expect([...findPrograms('sh', `${relative('.', '/bin')}::/bin`)]).toEqual(['/bin/sh']);
});

it('kills the whole group of a program that runs out of time', async () => {
  const dir = scratchDir();
  vi.useFakeTimers({ toFake: ['setTimeout'] });
  onTestFinished(() => vi.useRealTimers());
  const running = runProgram('sh', ['-c', 'sleep 600 & echo $! >pid; wait'], { cwd: dir, timeoutMs: 1000 });
  const pid = await until('its child', () => existsSync(join(dir, 'pid')) && Number(readText(join(dir, 'pid'))));
  const child = identify(pid);
  onTestFinished(() => isAlive(child) && kill(pid));
  vi.advanceTimersByTime(1000);
  expect(await running).toMatchObject({ timedOut: true });
  await until('its child to end', () => !isAlive(child));
});
