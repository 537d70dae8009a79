import { expect, it } from 'vitest';
import {
  bash,
  briefIn,
  FULL_CONTEXT,
  inOrder,
  never,
  OVERLOADED,
  onEachRelease,
  openDesk,
  readText,
  refuse,
  say,
} from '../rig/index.ts';

const TOO_LONG = refuse('prompt is too long: 1200000 tokens > 1000000 maximum');
const hasCalls = ({ body }) => JSON.stringify(body.messages).includes('"tool_use"');
const fill = () => [bash('echo needle-$((1+1))'), bash('true', FULL_CONTEXT)];

async function deskWith(summarise, steps, options) {
  const main = inOrder(...steps);
  return openDesk({ ...options, script: (turn) => (turn.isCompaction ? summarise(turn) : main(turn)) });
}

it('summarises the text alone when the whole is refused, and says how to go back', async () => {
  const summarise = (turn) =>
    hasCalls(turn)
      ? refuse('messages.1: image exceeds 5 MB maximum')
      : say(`<summary>It saw ${/needle-2/.exec(turn.all)}</summary>`);
  const desk = await deskWith(summarise, [...fill(), say('Went on.')]);
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await terminal.see('Went on.');
  expect(desk.model.turns.at(-1).all).toContain('It saw needle-2');
  await terminal.quit();
  expect(terminal.text()).toMatch(
    /Image was too large.*made from the text alone.* claude-safe restore \S+ --snapshot \d/,
  );
  expect(terminal.text()).not.toContain('Compaction failed');
});

it('goes on from the brief under -p, with the same id, but not twice without progress', async () => {
  const desk = await deskWith(() => TOO_LONG, [...fill(), say('Went on.')]);
  const { stdout, stderr } = await desk.safe('-p', 'my request');
  expect([stdout, stderr]).toEqual(['Went on.', expect.stringContaining('goes on from the brief')]);
  expect(briefIn(desk.model.turns.at(-1))).toContain('my request');
  expect(desk.model.turns.at(-1).all).not.toContain('needle');
  const [{ sessionId }, ...others] = await desk.json('sessions');
  expect([others, (await desk.journal(sessionId)).map(({ kind }) => kind)]).toEqual([[], ['start', 'rescue', 'end']]);

  const main = inOrder(...fill());
  desk.model.script = (turn) => (turn.isCompaction ? TOO_LONG : (main(turn) ?? TOO_LONG));
  const terminal = await desk.launch();
  await terminal.enter('another request');
  await terminal.see('goes on from the brief');
  await terminal.idle();
  await terminal.enter('/compact');
  await terminal.see('Compaction failed');
  expect((await desk.json('status')).compactionCount).toBe(1);
});

it.each([
  ['a passing error', OVERLOADED, {}],
  ['a spending limit', refuse('You have reached your specified API usage limits.'), {}],
  ['the setting is off', TOO_LONG, { compactionRescue: false }],
])('leaves the history alone after %s', async (_, refusal, config) => {
  const desk = await deskWith(() => refusal, fill(), { config, env: { CLAUDE_CODE_MAX_RETRIES: '0' } });
  expect((await desk.safe('-p', 'my request')).stderr).not.toContain('The summary was refused');
  expect(desk.model.turns.filter(({ isCompaction }) => isCompaction).length).toBeGreaterThan(0);
  expect(readText(desk.transcripts()[0])).not.toContain('compact_boundary');
});

it('leaves the history alone after Esc', async () => {
  const desk = await deskWith((turn) => (hasCalls(turn) ? refuse('invalid') : never()), [...fill()]);
  const terminal = await desk.launch();
  await terminal.enter('my request');
  await desk.model.turn((turn) => turn.isCompaction && !hasCalls(turn));
  terminal.keys('\x1b');
  await terminal.idle();
  await terminal.clearInput();
  await terminal.quit();
  expect(readText(desk.transcripts()[0])).not.toContain('compact_boundary');
});

onEachRelease('on %s', (version) => {
  it('prints the one command that gets out where it cannot rescue', async () => {
    const desk = await openDesk({ version, config: { compactionRescue: false } });
    await desk.print('my request', bash('echo needle-$((1+1))'), say('ok'));
    desk.model.script = ({ all, isCompaction }) =>
      isCompaction || all.includes('needle-2') ? TOO_LONG : say('Went on.');
    const [, advice] = /run: claude-safe (.*--from-brief)/.exec((await desk.safe('-p', '-c', '/compact')).stderr);
    await desk.json(...advice.split(' '));
    expect((await desk.run(['claude', '-p', '-c', 'go on'])).stdout).toBe('Went on.');
    expect(briefIn(desk.model.turns.at(-1))).toContain('my request');
  });
});
