import { randomUUID } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { runToJoin } from '../../src/launch/before-resume.ts';
import { defaultSettings } from '../../src/settings/load.ts';
import { recordRun } from '../../src/store/runs.ts';
import { identifySelf } from '../../src/system/process/identity.ts';
import { scratchDir } from '../rig/index.ts';

async function joinedFrom(cwd, args, run) {
  await recordRun({
    runId: 'a',
    dir: scratchDir(),
    startedAt: '',
    isJoinable: true,
    supervisor: identifySelf(),
    ...run,
  });
  vi.spyOn(process, 'cwd').mockReturnValue(cwd);
  return (await runToJoin(describeInvocation(args), defaultSettings(), true))?.runId;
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
