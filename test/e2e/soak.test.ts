// One job through every kind of trouble, with nobody at the keyboard. `npm run test:soak` plays the long one.

import { join } from 'node:path';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import { bash, FULL_CONTEXT, never, OVERLOADED, openDesk, readText, refuse, say, until } from '../rig/index.ts';

const PLAN = process.env.SOAK
  ? { steps: 200, troubles: { compaction: 8, refusedCompaction: 2, kill: 5, overload: 3, hangUp: 3 } }
  : { steps: 24, troubles: { compaction: 1, refusedCompaction: 1, kill: 2, overload: 1, hangUp: 1 } };

/** At least four steps apart, since Claude Code stops compacting a context that fills again at once. */
function schedule() {
  const kinds = Object.entries(PLAN.troubles).flatMap(([kind, times]) => Array(times).fill(kind));
  const slots = Array.from({ length: PLAN.steps / 4 }, (_, index) => 4 * index + 3);
  const [chosen] = fc.sample(fc.shuffledSubarray(slots, { minLength: kinds.length, maxLength: kinds.length }), 1);
  return new Map(chosen.map((step, index) => [step, kinds[index]]));
}

/** The model: it has no memory, so both the job and the place in it must come from the request. */
function think({ all, last }) {
  const total = Number(/Do steps 1 to (\d+)/.exec(all)?.[1]);
  if (!total) return { reply: say('I do not know what the job is.') };
  const done = /at step (\d+)/.exec(last)?.[1];
  if (done === undefined) return { reply: bash('echo "at step $(wc -l <steps)"') };
  const step = Number(done) + 1;
  return step > total
    ? { reply: say('The job is done.') }
    : { step, reply: bash(`echo ${step} >>steps; echo "at step $(wc -l <steps)"`) };
}

it(`finishes ${PLAN.steps} steps through ${JSON.stringify(PLAN.troubles)}`, {
  timeout: PLAN.steps * 8000,
}, async () => {
  const desk = await openDesk({ config: { unseenIdleMinutes: 0 } });
  desk.write(join(desk.project, 'steps'), '');
  const troubles = schedule();
  let terminal = desk.terminal();
  let [overloads, refusesSummary] = [0, false];

  desk.model.script = async (turn) => {
    if (turn.isCompaction) return refusesSummary ? refuse('prompt is too long') : say('<summary>Nothing.</summary>');
    if (overloads-- > 0) return OVERLOADED;
    refusesSummary = false;
    const { step, reply } = think(turn);
    const trouble = troubles.get(step);
    troubles.delete(step);
    if (trouble === 'kill')
      return desk
        .recorded('Do steps')
        .then(() => desk.crash())
        .then(never);
    if (trouble === 'overload') overloads = 4;
    if (trouble === 'hangUp') {
      if (!terminal) {
        terminal = desk.terminal();
        await terminal.launch(['claude-safe', '--continue']);
      }
      terminal.shell.destroy();
      terminal = undefined;
      await until('it to be unseen', async () => (await desk.json('sessions'))[0].unseen);
    }
    refusesSummary = trouble === 'refusedCompaction';
    return trouble === 'compaction' || refusesSummary ? { ...reply, ...FULL_CONTEXT } : reply;
  };
  await terminal.start([
    'claude-safe',
    '--keep-going',
    `Do steps 1 to ${PLAN.steps}, each by adding its number to the file "steps".`,
  ]);
  const { sessionId } = await desk.liveRun();
  await until('the run to end by itself', () => desk.processes().length === 0, PLAN.steps * 7000);

  expect(readText(join(desk.project, 'steps')).trim().split('\n').map(Number)).toEqual(
    Array.from({ length: PLAN.steps }, (_, n) => n + 1),
  );
  expect(readText(desk.transcripts()[0])).toContain('The job is done.');
  const { compaction, refusedCompaction, kill, hangUp } = PLAN.troubles;
  const kinds = (await desk.journal(sessionId)).map(({ kind }) => kind);
  const times = (wanted) => kinds.filter((kind) => kind === wanted).length;
  expect([troubles.size, times('restart'), times('rescue'), times('unseen')]).toEqual([
    0,
    kill,
    refusedCompaction,
    hangUp,
  ]);
  expect(await desk.json('sessions')).toMatchObject([
    { sessionId, health: 'ok', compactionCount: compaction + refusedCompaction },
  ]);
});
