// Replays observations of real Claude Code, which `npm run record` writes, through the reducer.

import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { initialState } from '../../src/live/state.ts';
import { Timeline } from '../../src/live/timeline.ts';
import { CURRENT, readJson, VERSIONS } from '../rig/index.ts';

const idle = { phase: 'idle', openCalls: 0, queued: 0, isCalledOff: false };
const working = { ...idle, phase: 'working' };
const calledOff = { ...idle, isCalledOff: true };

const EXPECTED = {
  started: idle,
  'after a turn': idle,
  'waiting for the model': working,
  'after a panel in mid-turn': working,
  'with a message queued': { ...working, queued: 1 },
  'in a typed-ahead turn': working,
  'after Esc before any reply': calledOff,
  'in a command': { ...working, openCalls: 1 },
  'after Esc in a command': calledOff,
  'at a permission dialog': { ...working, phase: 'waiting', openCalls: 1 },
  'after a refused permission': calledOff,
  'after an approval': working,
  'sent back by a Stop hook': { ...working, wasSentBack: true },
  'after the Stop hook let go': idle,
  'after a blocked prompt': idle,
  'after an error': { ...idle, phase: 'failed' },
  'after an automatic compaction': { ...idle, compaction: 'recorded' },
  'after a failed compaction': { isTurnRunning: false, compaction: 'failed' },
  'after a clear': { ...idle, compaction: undefined },
};

const SOURCES = {
  module: ['module-loaded', 'turn-started', 'turn-completed', 'model'],
  note: ['note'],
  transcript: `request prompt-blocked reply call result api-error interruption sent-back turn-over queued queue-emptied
    summary`.split(/\s+/),
};
const sourceOf = ({ kind }) => Object.keys(SOURCES).find((name) => SOURCES[name].includes(kind)) ?? 'direct';

const RECORDINGS = Object.fromEntries(
  VERSIONS.map((version) => [version, readJson(join(import.meta.dirname, `../fixtures/observations/${version}.json`))]),
);

/** Checks the state at each recorded moment. `arrange` decides what arrives of a moment, and in which order. */
function replay(version, arrange, except = []) {
  const timeline = new Timeline(initialState({ at: 0, startsTurn: false, expectsHooks: true }));
  for (const [name, observations] of Object.entries(RECORDINGS[version])) {
    for (const seen of arrange(observations)) timeline.add(seen, seen.at);
    const { turn, openCalls, queued, compaction, ...rest } = timeline.state;
    const counts = { openCalls: openCalls.size, queued: queued.length };
    const state = { ...rest, ...counts, phase: turn.phase, compaction: compaction?.phase };
    if (!except.includes(name)) expect(state, name).toMatchObject(EXPECTED[name]);
  }
}

/** Each source keeps its own order, and falls behind the others by any amount. */
function interleave(observations, random) {
  const queues = Object.keys({ ...SOURCES, direct: [] }).map((name) =>
    observations.filter((seen) => sourceOf(seen) === name),
  );
  return observations.map(() => {
    const waiting = queues.filter((queue) => queue.length > 0);
    return waiting[random.next().value % waiting.length].shift();
  });
}

describe.each(VERSIONS)('the state of %s', (version) => {
  it('is right at every moment', () => replay(version, (observations) => observations));

  it('is right when the transcript comes after all else', () =>
    replay(version, (all) => all.toSorted((a, b) => (sourceOf(a) === 'transcript') - (sourceOf(b) === 'transcript'))));

  it('is right in whatever order the sources arrive', () => {
    const choices = fc.infiniteStream(fc.noBias(fc.nat()));
    fc.assert(fc.property(choices, (random) => replay(version, (all) => interleave(all, random))));
  });
});

const without =
  (...sources) =>
  (all) =>
    all.filter((seen) => !sources.includes(sourceOf(seen)));

it('is right with no note', () => replay(CURRENT, without('note')));

// With neither the module nor a record, nothing proves that it was the user who ended that turn.
it('is right with no module', () => replay(CURRENT, without('module'), ['after Esc before any reply']));

it('is right when polling sees only the last of several notes', () =>
  replay(CURRENT, (all) =>
    all.filter((seen) => seen.kind !== 'note' || seen === all.findLast(({ kind }) => kind === 'note')),
  ));
