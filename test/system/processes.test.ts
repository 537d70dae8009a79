import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, openSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, it, onTestFinished } from 'vitest';
import { findPrograms } from '../../src/system/process/find-program.ts';
import { identify, isAlive, sendSignal } from '../../src/system/process/identity.ts';
import { portableSource, procSource } from '../../src/system/process/table.ts';
import { scratchDir } from '../rig/index.ts';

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
    expect(source.list()).toContainEqual({
      pid: child.pid,
      parent: process.pid,
      group: child.pid,
      startTime: identity.startTime,
    });
    expect(source.withEnvironment(`MARK=m${process.pid}`)).toEqual([child.pid]);
    expect(source.stdoutOf(child.pid)).toBe(output);
    expect(source.writersOf(output)).toEqual([child.pid]);
    child.kill();
    await once(child, 'exit');
    expect(isAlive(identity, source)).toBe(false);
  });
});

it.each([0, 1, -1])('refuses to address pid %i', (pid) => {
  expect(sendSignal(pid, 0)).toBe(false);
});
