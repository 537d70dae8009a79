// Orders and situations that the recordings of replay.test.ts do not have.
import { expect, it } from 'vitest';
import { reduce } from '../../src/live/reducer.ts';
import { initialState } from '../../src/live/state.ts';
import { Timeline } from '../../src/live/timeline.ts';

const prompt = { kind: 'prompt', isRequest: true };
const note = (status, waitingFor) => ({ kind: 'note', status, waitingFor });
const completed = { kind: 'turn-completed', outcome: 'answered' };
const escapeKey = { kind: 'key', key: 'escape' };
const start = (facts) => initialState({ at: 0, startsTurn: false, expectsHooks: true, ...facts });

const stateAfter = (signs, facts) =>
  signs.reduce(
    (state, sign, at) => reduce(state, { at, ...(typeof sign === 'string' ? { kind: sign } : sign) }),
    start(facts),
  );

it.each([
  ['a blocked prompt that is recorded before our hook runs', ['hook', 'prompt-blocked', prompt], 'idle'],
  ['the prompt after that one', ['hook', 'prompt-blocked', prompt, prompt], 'working'],
  ['a prompt that is blocked in mid-turn', ['hook', prompt, 'request', prompt, 'prompt-blocked'], 'working'],
  ["a Stop hook's words that precede our own Stop hook", ['hook', prompt, 'reply', 'sent-back', 'stopping'], 'working'],
  [
    'a Stop hook that Claude Code has overruled',
    ['module-loaded', 'turn-started', 'reply', 'stopping', 'sent-back', completed],
    'idle',
  ],
  ['the same with no module', ['hook', prompt, 'reply', 'stopping', 'sent-back', 'turn-over'], 'idle'],
  ['an Esc that no source confirms, once the model has replied', ['hook', prompt, 'reply', escapeKey], 'working'],
  ['an Esc before any reply, with no module and no note', ['hook', prompt, escapeKey], 'idle'],
  ['a reply that shows such an Esc to have closed something else', ['hook', prompt, escapeKey, 'reply'], 'working'],
  ["a subagent's work in the background", ['module-loaded', 'hook', 'turn-started', completed, note('busy')], 'idle'],
  ["that subagent's dialog", ['module-loaded', 'hook', note('waiting', 'permission prompt')], 'waiting'],
  ['a panel between turns', ['hook', note('waiting', 'dialog open')], 'idle'],
  ['a turn whose end the module failed to report', ['module-loaded', 'turn-started', note('idle')], 'idle'],
  ['a note that was idle between two turns', ['module-loaded', 'turn-started', note('idle'), note('busy')], 'working'],
  ["another terminal's records", ['module-loaded', 'hook', 'request', 'reply', 'result'], 'idle'],
  [
    'a typed-ahead turn whose start the module did not live to report',
    ['module-loaded', 'turn-started', note('busy'), completed, 'queue-emptied', 'request'],
    'working',
  ],
  ["another terminal's typed-ahead turn", ['module-loaded', 'hook', note('idle'), 'queue-emptied', 'request'], 'idle'],
  ['a busy note, with hooks off', [note('busy')], 'working'],
  ['a final reply, with hooks off', ['call', 'result', { kind: 'reply', isFinal: true }], 'idle'],
])('reads %s', (_, signs, phase) => {
  expect(stateAfter(signs).turn.phase).toBe(phase);
});

it.each([
  [{}, [note('idle')], 'hook'],
  [{ startsTurn: true }, ['hook', note('idle')], prompt],
  [{ startsTurn: true, expectsHooks: false }, [], { kind: 'reply', isFinal: true }],
])('takes a run with %j for starting until the first sign that it is not', (facts, before, sign) => {
  expect(stateAfter(before, facts).turn.phase).toBe('starting');
  expect(stateAfter([...before, sign], facts).turn.phase).not.toBe('starting');
});

it('does not wait for the start of a run that will give no sign of it', () => {
  expect(start({ expectsHooks: false }).turn.phase).toBe('idle');
});

it('says that the mode is not known from a Shift-Tab until the next hook', () => {
  const signs = [
    { kind: 'hook', permissionMode: 'default' },
    { kind: 'key', key: 'back-tab' },
  ];
  expect(stateAfter(signs).mayHaveChangedMode).toBe(true);
  expect(stateAfter([...signs, { kind: 'hook', permissionMode: 'plan' }])).toMatchObject({
    permissionMode: 'plan',
    mayHaveChangedMode: false,
  });
});

it('gets over a clock that is set back', () => {
  const timeline = new Timeline(start());
  timeline.add({ ...prompt, at: 3_600_000 }, 0);
  timeline.add({ kind: 'stopping', at: 60_000 }, 60_000);
  expect(timeline.state.turn.phase).toBe('idle');
});
