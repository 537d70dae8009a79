import { readdirSync } from 'node:fs';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { renderBrief } from '../../src/handoff/brief.ts';
import { readCheckpoint, saveCheckpoint } from '../../src/handoff/checkpoint.ts';
import { checkpointInput, refuseUnusable } from '../../src/handoff/checkpoint-input.ts';
import { madeUpSession, readJson, readText } from '../rig/index.ts';

const save = (folder, input) =>
  saveCheckpoint(
    folder,
    { input: checkpointInput.parse({ task: 'Login', nextAction: 'Edit a.ts', ...input }) },
    emptyDigest(),
  );

it('adds up within a task, starts again with a new one, and keeps pinned lines and state throughout', async () => {
  const { folder } = madeUpSession();
  await save(folder, {
    files: [{ path: 'a.ts', purpose: 'the form' }],
    pinned: ['Audit first'],
    state: { n: 1 },
    completedSteps: ['Read the spec'],
  });
  await save(folder, {
    files: ['a.ts', 'b.ts'],
    step: { current: 2, total: 5 },
    decisions: [{ decision: 'Use JWT', reason: 'no server state' }],
    context: 'line one\n# not a heading',
  });
  expect(readText(folder.handoff)).toMatch(
    /^# Current task\n\n## Quick Recovery\n.*Step:\*\* 2 of 5.*Next action:\*\* Edit a.ts.*- a.ts: the form\n- b.ts.*\n {4}# not a heading.*## Completed steps\n\n- Read the spec.*Use JWT \(why: no server state\)/s,
  );
  await save(folder, { task: 'Logout', files: ['c.ts'] });
  expect(readJson(folder.checkpoint)).toMatchObject({
    files: [{ path: 'c.ts' }],
    completedSteps: [],
    pinned: ['Audit first'],
    state: { n: 1 },
  });
  expect((await save(folder, { pinned: [] })).pinned).toEqual([]);
  expect(readdirSync(folder.checkpoints)).toHaveLength(4);
});

it.each([
  '',
  '  ',
  '...',
  'continue working',
  'Continue.',
  'keep going with the task',
  'pick up where we left off',
  'TBD',
])('refuses the next action %j', (nextAction) => {
  expect(() => refuseUnusable({ task: 'x', nextAction })).toThrow('too vague');
});

it.each(['Continue with the parser in lex.ts', 'Run npm test', '运行测试'])(
  'takes the next action %j',
  (nextAction) => {
    expect(() => refuseUnusable({ task: 'x', nextAction })).not.toThrow();
  },
);

it('refuses what could not come back verbatim, and keeps the previous checkpoint', async () => {
  const { folder } = madeUpSession();
  await save(folder, { pinned: ['p'.repeat(3000)] });
  await expect(save(folder, { nextAction: 'Edit b.ts', state: { big: 's'.repeat(3000) } })).rejects.toThrow(
    'too large',
  );
  expect((await readCheckpoint(folder, emptyDigest())).nextAction).toBe('Edit a.ts');
});

it('fits any brief under the cap, with the next action and every pinned line whole', () => {
  const { folder } = madeUpSession();
  const sized = (max) => fc.nat(max).map((length) => '🙂x'.repeat(length / 3));
  const many = (max) => fc.array(sized(max), { maxLength: 60, size: 'max' });
  fc.assert(
    fc.property(
      fc.array(sized(600), { maxLength: 7, size: 'max' }),
      sized(20_000),
      many(500),
      many(100),
      (pinned, long, list, names) => {
        const request = { text: long, id: 'r', how: 'request', at: 'a' };
        const checkpoint = {
          task: 't',
          nextAction: 'Edit a.ts',
          pinned,
          context: long,
          completedSteps: list,
          savedAt: '2026-01-01T00:00:00Z',
        };
        const digest = {
          ...emptyDigest(),
          requests: [{ ...request, at: 'b' }, request, request],
          said: [request, ...list.map((text) => ({ ...request, text }))],
          lastReply: request,
          todos: list.map((text) => ({ text, status: 'pending' })),
          changedFiles: names.map((path) => ({ path })),
        };
        const seen = {
          folder,
          cwd: '/',
          workDir: '/',
          digest,
          checkpoint,
          tasks: [],
          reports: [],
          markers: names,
          gaps: list,
          commits: names.map((name) => ({ hash: 'abc', at: 'b', subject: name, files: names })),
          images: new Map(),
          git: { branch: 'main', uncommitted: names },
        };
        const brief = renderBrief(seen, { occasion: 'now', limit: 9500, hookText: long, preserve: list[0] });
        expect(brief.length).toBeLessThanOrEqual(9500);
        expect(brief.slice(brief.indexOf('\n## '))).toMatch(
          /^\n## Since the checkpoint.*\n## Checkpoint .*: Edit a.ts\n\n/s,
        );
        expect(brief).toContain(pinned.map((line) => `- ${line}\n`).join(''));
        expect(brief).not.toContain('\ufffd');
        if (long.length > 9500) expect(brief).toMatch(/(cut;|left out between these:) recall with at/);
      },
    ),
  );
});
