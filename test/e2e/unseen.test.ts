import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  inOrder,
  kindsIn,
  onEachRelease,
  openDesk,
  phone,
  pressUntil,
  readJson,
  say,
  until,
  WIDE,
} from '../rig/index.ts';

onEachRelease('an unseen run on %s', (version) => {
  it('outlives its terminal, and is joined with its screen, modes and draft', async () => {
    const desk = await openDesk({
      version,
      script: inOrder(bash('until [ -e go ]; do sleep 0.05; done'), say('Done unseen.'), say('Heard the draft.')),
    });
    const called = phone(desk);
    const first = await desk.launch('--keep-going');
    await first.enter('my request');
    await desk.recorded('until [');
    await first.type('my draft');
    const { claude } = await desk.liveRun();
    const modes = { ...first.display.modes, synchronizedOutputMode: false };
    first.shell.destroy();
    await until('it to be unseen', async () => (await desk.safe('sessions')).stdout.includes('no terminal'));
    desk.write(join(desk.project, 'go'), '');
    await called('finished');
    expect(await desk.safe('-p', '-c', 'a second one')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('is still running'),
    });

    const second = await desk.launch('--continue');
    await second.see('Done unseen.');
    const third = desk.terminal({ cols: 90, rows: 30 });
    await third.launch(['claude-safe', '--resume', (await desk.liveRun()).sessionId]);
    await second.see('Another terminal has taken over');
    await third.see(/^─{90}$/m);
    await until('the draft', () => third.inputLine() === 'my draft');
    expect({ ...third.display.modes, synchronizedOutputMode: false }).toEqual(modes);
    await third.suspendAndResume();
    await pressUntil(third, '\r', () => third.text().includes('Heard the draft.'));
    expect((await desk.liveRun()).claude).toEqual(claude);
    expect(await desk.json('quit')).toMatchObject({ ended: true });
    await third.exited();
    await until('nothing to be left', () => desk.processes().every(({ command }) => command.includes('--norc')));
  });
});

it('ends an unseen run that is idle, but not one at a dialog or awaiting a command', async () => {
  const script = inOrder(background('./wait'), say('Waiting.'), bash('./dangerous'), say('Finished.'));
  const desk = await openDesk({
    script,
    settings: { permissions: { allow: ['Bash(./wait)'] } },
    config: { keepGoing: true, unseenIdleMinutes: 0 },
  });
  desk.write(join(desk.project, 'wait'), '#!/bin/sh\nsleep 6\n', 0o755);
  const called = phone(desk);
  const first = await desk.launch();
  await first.enter('my request');
  await first.see('Waiting.');
  const { sessionId, claude } = await desk.liveRun();
  first.shell.destroy();
  expect(await called('dialog')).toBe('dialog');

  const second = desk.terminal();
  await second.start(['claude-safe', '-c']);
  await second.see('Do you want to proceed?');
  expect((await desk.liveRun()).claude).toEqual(claude);
  await pressUntil(second, '\r', () => second.text().includes('Finished.'));
  second.shell.destroy();
  await until('the run to end', () => desk.processes().length === 0);
  expect(await kindsIn(desk, sessionId)).toEqual(['start', 'unseen', 'joined', 'unseen', 'end:exit']);
});

// These two wait out the half minute after which a start counts as held. test/keep-going has them in made-up time.
it('keeps an unseen run that a dialog holds at its start, and calls the user', WIDE, async () => {
  const desk = await openDesk({ script: inOrder(say('Heard.')), config: { keepGoing: true, unseenIdleMinutes: 0 } });
  const stateFile = join(desk.home, '.claude.json');
  desk.write(stateFile, JSON.stringify({ ...readJson(stateFile), projects: {} }));
  const called = phone(desk);
  const first = desk.terminal();
  await first.start(['claude-safe', 'my request']);
  await first.see(/trust this folder/i);
  first.shell.destroy();
  expect(await called('dialog')).toBe('dialog');

  const second = desk.terminal();
  await second.start(['claude-safe', '-c']);
  await second.see(/trust this folder/i);
  expect(desk.model.turns).toEqual([]);
});

it('ends an unseen run at the picker, and has not taken it for a session', WIDE, async () => {
  const desk = await openDesk({ config: { keepGoing: true, unseenIdleMinutes: 0 } });
  const terminal = desk.terminal();
  await terminal.start(['claude-safe', '--resume']);
  await terminal.see('Resume session');
  terminal.shell.destroy();
  await until('the run to end', () => desk.processes().length === 0);
  expect(await desk.json('sessions')).toEqual([]);
});
