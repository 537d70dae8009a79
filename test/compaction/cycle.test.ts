import fc from 'fast-check';
import { expect, it } from 'vitest';
import {
  advance,
  COOL_DOWN_MS,
  MOST_RESETS_PER_WINDOW,
  MOST_RESETS_WITHOUT_WORK,
  newCycle,
} from '../../src/compaction/cycle.ts';
import { Reminders } from '../../src/compaction/reminders.ts';
import { InputBox } from '../../src/live/fallbacks/input-box.ts';

const request = { kind: 'request', request: { resume: true, clear: false } };
const compacted = { kind: 'compacted' };
const decided = (resumes) => ({ kind: 'decided', resumes });
const failed = { kind: 'failed', error: 'no' };

function ordersFor(inputs, msPerInput = 0) {
  let cycle = newCycle();
  let isTurnRunning = false;
  return inputs.flatMap((given, index) => {
    const input = typeof given === 'string' ? { kind: given } : given;
    if (['user-prompt', 'turn-start', 'turn-end'].includes(input.kind)) isTurnRunning = input.kind !== 'turn-end';
    const step = advance(cycle, { ...input, isTurnRunning }, index * msPerInput);
    cycle = step.cycle;
    return step.effects.filter(({ kind }) => kind === 'order').map(({ order, delayMs }) => ({ ...order, delayMs }));
  });
}

it.each([
  ['waits for the end of the turn', ['user-prompt', request], []],
  ['compacts, then resumes', ['user-prompt', request, 'turn-end', 'reset-begun', compacted], ['compact', 'resume']],
  ["gives way to the user's prompt", ['user-prompt', request, 'user-sent', 'turn-end'], []],
  ['gives way to Esc during the compaction', [request, 'reset-begun', 'user-cancel', compacted], ['compact']],
  [
    'starts no turn after an automatic or an idle compaction',
    ['user-prompt', compacted, decided(true), 'turn-end', compacted, decided(true)],
    [],
  ],
  ['starts none if the user speaks before we have decided', ['reset-begun', compacted, 'user-sent', decided(true)], []],
  ['gives way to a refused permission', ['user-prompt', request, 'user-cancel', 'turn-start', 'turn-end'], []],
  ["gives way to a Stop hook's loop", ['user-prompt', request, 'sent-back', 'turn-end'], []],
  ["starts none after the user's own clear", ['cleared'], []],
  [
    "follows the setting after the user's own /compact",
    ['reset-begun', compacted, decided(true), 'turn-start', 'reset-begun', compacted, decided(false)],
    ['resume'],
  ],
  [
    'stops retrying after two failures',
    Array(5).fill([request, 'turn-end', failed, 'turn-start']).flat(),
    ['compact', 'resume', 'compact', 'resume'],
  ],
])('%s', (_, inputs, actions) => {
  expect(ordersFor(inputs).map(({ action }) => action)).toEqual(actions);
});

it('spaces resets out, and ends even a slow loop that does no work', () => {
  const loop = Array(20).fill([request, 'turn-end', compacted, 'turn-start']).flat();
  const resets = (ms) => ordersFor(loop, ms).filter(({ action }) => action === 'compact');
  expect(resets(0)[1].delayMs).toBe(COOL_DOWN_MS);
  expect(resets(3_600_000)).toHaveLength(MOST_RESETS_WITHOUT_WORK);
});

it('starts a bounded number of turns, whatever happens, while the user does nothing', () => {
  const anyRound = fc.tuple(
    fc.constant(request),
    fc.constantFrom('work', 'turn-end'),
    fc.constant('turn-end'),
    fc.constantFrom(compacted, compacted, failed, 'cleared'),
    fc.constantFrom('turn-start', failed, compacted),
  );
  fc.assert(
    fc.property(
      fc.array(anyRound, { minLength: 30 }),
      (rounds) =>
        ordersFor(rounds.flat(), 1).filter(({ action }) => action === 'resume').length <= MOST_RESETS_PER_WINDOW,
    ),
  );
});

it.each([
  [[], true],
  [['text'], false],
  [['text', 'backspace', 'backspace'], true],
  [['text', 'enter'], false],
  [['text', 'enter', 'confirm'], true],
  [['text', 'enter', 'text', 'confirm'], false],
  [['paste', 'backspace'], false],
  [['other'], false],
  [['escape'], false],
  [['dialog'], false],
  [['dialog', 'other', 'enter'], true],
  [['text', 'dialog', 'enter'], false],
  [['dialog', 'text', 'tool-end'], true],
  [['dialog', 'text', 'text', 'tool-end'], false],
])('after %j, the input box is known to be free: %s', (events, isFree) => {
  const box = new InputBox();
  for (const event of events) {
    if (event === 'confirm') box.noteHook({ kind: 'prompt', request: 'typed' });
    else if (event === 'dialog') box.noteHook({ kind: 'dialog', tool: 'Bash' });
    else if (event === 'tool-end') box.noteHook({ kind: 'tool-end', tool: 'Bash' });
    else box.press(event);
  }
  expect(box.isFree).toBe(isFree);
});

it('reminds once for each threshold, again after a checkpoint, and never at 0', () => {
  const reminders = new Reminders({ remindAfterMinutes: 30, remindAfterFiles: 0, remindAtContextPercent: 70 });
  const after = (minutes) => {
    reminders.noteFile(`file ${minutes}`);
    reminders.noteWork(minutes * 60_000);
    return reminders.take();
  };
  expect([after(29), after(1), after(60)]).toEqual([
    undefined,
    expect.stringContaining('30 minutes of work'),
    undefined,
  ]);
  reminders.noteCheckpoint();
  expect([after(29), after(2)]).toEqual([undefined, expect.stringContaining('31 minutes of work')]);
});

it('lets a reset that has begun finish when the user sends a prompt, but starts no turn', () => {
  const { cycle } = [request, { kind: 'reset-begun' }].reduce((step, input) => advance(step.cycle, input, 0), {
    cycle: newCycle(),
  });
  expect(advance(cycle, { kind: 'user-sent' }, 0)).toMatchObject({
    effects: [],
    cycle: { phase: { request: { resume: false } } },
  });
});

it('gives no figure past 100% of the way to compaction', () => {
  const reminders = new Reminders({ remindAtContextPercent: 70, remindAfterFiles: 0, remindAfterMinutes: 0 });
  reminders.noteContext(271, 100);
  expect(reminders.take()).toContain('is 100% of the way');
});
