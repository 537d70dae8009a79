import { randomUUID } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { runToJoin } from '../../src/launch/join.ts';
import { defaultSettings } from '../../src/settings/load.ts';
import { writeLaunch } from '../../src/store/launches.ts';
import { recordRun } from '../../src/store/runs.ts';
import { identifySelf } from '../../src/system/process/identity.ts';
import { madeUpSession, scratchDir, toLine } from '../rig/index.ts';

async function joinedFrom(cwd, args, run, ownArguments = []) {
  await recordRun({
    runId: 'a',
    dir: scratchDir(),
    startedAt: '',
    isJoinable: true,
    supervisor: identifySelf(),
    ...run,
  });
  vi.spyOn(process, 'cwd').mockReturnValue(cwd);
  return (
    await runToJoin({ args, ownArguments, invocation: describeInvocation(args), settings: defaultSettings() }, true)
  )?.runId;
}

describe('a run whose session has moved to the background', () => {
  it('is not joined by --continue in another folder that has no session', async () => {
    expect(await joinedFrom(scratchDir(), ['-c'], { cwd: scratchDir(), sessionId: undefined })).toBeUndefined();
  });

  it('is joined by --continue in its own folder', async () => {
    const cwd = scratchDir();
    expect(await joinedFrom(cwd, ['-c'], { cwd, sessionId: undefined })).toBe('a');
  });
});

it('joins by id from any folder, in either case of its letters', async () => {
  const sessionId = randomUUID();
  expect(await joinedFrom(scratchDir(), ['-r', sessionId.toUpperCase()], { cwd: '/a', sessionId })).toBe('a');
});

it('joins by the name of the session, within its project', async () => {
  const { id: sessionId, cwd, append, talk } = madeUpSession({ cwd: scratchDir() });
  append(talk.user('go'), toLine({ type: 'custom-title', customTitle: 'Night run' }));
  expect(await joinedFrom(cwd, ['--resume', 'night run'], { cwd, sessionId })).toBe('a');
  expect(await joinedFrom(cwd, ['--resume', 'another'], { cwd, sessionId })).toBeUndefined();
  expect(await joinedFrom(cwd, ['--resume'], { cwd, sessionId })).toBeUndefined();
  expect(await joinedFrom(scratchDir(), ['--resume', 'night run'], { cwd, sessionId })).toBeUndefined();
});

it('refuses a prompt or a flag that a join would drop, but not a flag that the run has', async () => {
  const run = { cwd: scratchDir(), sessionId: randomUUID() };
  await writeLaunch(run.sessionId, {
    cwd: run.cwd,
    ownArguments: ['--no-tee'],
    args: ['--dangerously-skip-permissions', '--model=sonnet'],
    keepGoing: true,
    model: 'opus',
    queued: [],
  });
  const join = (args, own = []) => joinedFrom(run.cwd, [...args, '-r', run.sessionId], run, own);
  expect(await join(['--dangerously-skip-permissions', '--model', 'opus'], ['--keep-going', '--no-tee'])).toBe('a');
  await expect(join(['now deploy'])).rejects.toThrow('cannot apply the prompt "now deploy"');
  await expect(join(['--model', 'haiku'], ['--no-keep-tasks'])).rejects.toThrow('--model haiku or --no-keep-tasks');
});
