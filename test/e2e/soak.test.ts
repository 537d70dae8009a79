// One job through every kind of trouble, with nobody at the keyboard. `npm run test:soak` plays the long one.

import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  atOutputLimit,
  bash,
  breakOff,
  EMPTY_REPLY,
  FULL_CONTEXT,
  kill,
  never,
  OVERLOADED,
  openDesk,
  phone,
  readText,
  reboot,
  refuse,
  say,
  until,
  WIDE,
} from '../rig/index.ts';

/** How often each trouble comes in the long soak. The short one has each once. */
const TROUBLES = {
  compaction: 8,
  refusedCompaction: 2,
  kill: 5,
  overload: 3,
  hangUp: 3,
  cutReply: 3,
  overloadedReply: 2,
  emptyReplies: 2,
  outputLimit: 1,
  panel: 3,
  queuedMessage: 3,
  sleep: 2,
  reboot: 2,
};
const PLAN = process.env.SOAK
  ? { steps: 200, troubles: TROUBLES }
  : { steps: 52, troubles: Object.fromEntries(Object.keys(TROUBLES).map((kind) => [kind, 1])) };

/** On a Mac, Node's steady clock runs on through a sleep. This makes each of ours last longer than `keepGoingHours`. */
const SLEEPING_CLOCK = `
const now = performance.now.bind(performance);
let slept = 0;
process.on('SIGCONT', () => (slept += 13 * 3600_000));
performance.now = () => now() + slept;`;

const NO_REPLY = Symbol('The process that asked is dead.');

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

it(`finishes ${PLAN.steps} steps through every kind of trouble`, { ...WIDE, timeout: PLAN.steps * 8000 }, async () => {
  const desk = await openDesk({ config: { unseenIdleMinutes: 0 } });
  desk.env.NODE_OPTIONS = `--require ${desk.write(join(desk.root, 'clock.cjs'), SLEEPING_CLOCK)}`;
  desk.write(join(desk.project, 'steps'), '');
  const called = phone(desk);
  const troubles = schedule();
  let terminal = desk.terminal();
  let refusesSummary = false;
  /** Replies that come before the model thinks again. */
  const faults = [];
  /** What the user typed just before a crash, and the first request after it. */
  const messages = [];
  let isBusy = false;

  async function attached() {
    if (terminal) return terminal;
    terminal = desk.terminal();
    await terminal.launch(['claude-safe', '--continue']);
    return terminal;
  }
  async function hangUp() {
    terminal?.shell.destroy();
    terminal = undefined;
    await until('it to be unseen', async () => (await desk.json('sessions'))[0].unseen);
  }
  async function crash() {
    await desk.recorded('Do steps');
    await desk.crash();
    return NO_REPLY;
  }

  /** Each is given the step's proper reply, and may return another. */
  const play = {
    compaction: (reply) => ({ ...reply, ...FULL_CONTEXT }),
    refusedCompaction(reply) {
      refusesSummary = true;
      return play.compaction(reply);
    },
    kill: crash,
    overload: () => void faults.push(...Array(4).fill(OVERLOADED)),
    hangUp: () => attached().then(hangUp),
    cutReply: () => breakOff('Next I will'),
    overloadedReply: () => breakOff('Next I will', { type: 'overloaded_error', message: 'Overloaded' }),
    emptyReplies: () => faults.push(EMPTY_REPLY) && EMPTY_REPLY,
    outputLimit: () => faults.push(...Array(3).fill(atOutputLimit('And on'))) && atOutputLimit('On'),
    // The Esc that closes the panel must not pass for the user calling the work off.
    async panel() {
      await (await attached()).openAndClosePanel();
      await hangUp();
      return crash();
    },
    async queuedMessage() {
      const text = `do NOT touch table ${messages.length}`;
      await (await attached()).enter(text);
      await desk.recorded(text);
      messages.push({ text, nextTurn: desk.model.turns.length });
      await hangUp();
      return crash();
    },
    async sleep() {
      await hangUp();
      // A shell that saw its child stop would take that for Ctrl-Z, so parents stop first and wake last.
      const pids = parentsFirst(desk.processes());
      for (const pid of pids) kill(pid, 'SIGSTOP');
      await sleep(500);
      for (const pid of pids.toReversed()) kill(pid, 'SIGCONT');
      // The run is looked at every second, and this gives it the time to give up by mistake.
      await sleep(3000);
    },
    async reboot() {
      await desk.recorded('Do steps');
      await reboot(desk);
      terminal = undefined;
      expect(await desk.json('reopen', '--all')).toMatchObject([{ result: 'reopened' }]);
      return NO_REPLY;
    },
  };

  desk.model.script = async (turn) => {
    if (turn.isCompaction) return refusesSummary ? refuse('prompt is too long') : say('<summary>Nothing.</summary>');
    if (faults.length > 0) return faults.shift();
    refusesSummary = false;
    const { step, reply } = think(turn);
    const trouble = troubles.get(step);
    if (!trouble) return reply;
    // The last trouble may still be under way, as `reopen` is until its run has started.
    await until('the last trouble to be over', () => !isBusy);
    troubles.delete(step);
    isBusy = true;
    const other = await play[trouble](reply);
    isBusy = false;
    return other === NO_REPLY ? never() : (other ?? reply);
  };
  await terminal.start([
    'claude-safe',
    '--keep-going',
    `Do steps 1 to ${PLAN.steps}, each by adding its number to the file "steps".`,
  ]);
  const { sessionId } = await desk.liveRun();
  await until(
    'the run to end by itself',
    () => sleep(200, !isBusy && desk.processes().length === 0),
    PLAN.steps * 7000,
  );

  expect(readText(join(desk.project, 'steps')).trim().split('\n').map(Number)).toEqual(
    Array.from({ length: PLAN.steps }, (_, n) => n + 1),
  );
  const planned = PLAN.troubles;
  const kinds = (await desk.journal(sessionId)).map(({ kind }) => kind);
  const times = (wanted) => kinds.filter((kind) => kind === wanted).length;
  expect([troubles.size, times('restart'), times('rescue'), times('wait'), times('gave-up')]).toEqual([
    0,
    planned.kill + planned.panel + planned.queuedMessage + planned.reboot,
    planned.refusedCompaction,
    planned.cutReply + planned.overloadedReply + planned.emptyReplies + planned.outputLimit,
    0,
  ]);
  for (const { text, nextTurn } of messages)
    expect(desk.model.turns[nextTurn].last).toContain(`${text}\n\n[claude-safe]`);
  expect(called.payloads()).toMatchObject([{ reason: 'finished', outcome: 'finished' }]);
  expect(await desk.json('sessions')).toMatchObject([
    {
      sessionId,
      health: 'ok',
      outcome: 'finished',
      reason: 'The job is done.',
      compactionCount: planned.compaction + planned.refusedCompaction,
    },
  ]);
});

function parentsFirst(processes) {
  const table = execFileSync('ps', ['-o', 'pid=,ppid=', '-p', processes.map(({ pid }) => pid).join()]).toString();
  const parents = new Map(
    table
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/\s+/).map(Number)),
  );
  const depthOf = (pid) => (parents.has(pid) ? 1 + depthOf(parents.get(pid)) : 0);
  return [...parents.keys()].sort((a, b) => depthOf(a) - depthOf(b));
}
