import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { onTestFinished } from 'vitest';
import { createTask } from '../../src/registry/registry.ts';
import { identify, identifySelf } from '../../src/system/process/identity.ts';
import { kill } from '../rig/processes.ts';

export async function madeUpTask(fields = {}) {
  const task = {
    key: 'b1.run',
    id: 'b1',
    status: 'running',
    exitCode: null,
    command: 'sleep 600',
    description: '',
    cwd: '/',
    project: '/',
    sessionId: null,
    startedAt: new Date().toISOString(),
    endedAt: null,
    kept: false,
    watcher: identifySelf(),
    ...fields,
  };
  await createTask(task);
  return task;
}

/** Starts a shell that leads a group of its own, and resolves once it has printed a line. */
export async function startShell(script, env = {}) {
  const child = spawn('/bin/sh', ['-c', script], { detached: true, env: { PATH: '/bin:/usr/bin', ...env } });
  const identity = identify(child.pid);
  onTestFinished(() => kill(-child.pid));
  const [line] = await once(child.stdout, 'data');
  return { child, identity, printed: String(line).trim() };
}
