import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import {
  bash,
  CONNECTION_LOST,
  inOrder,
  kindsIn,
  OLDEST,
  OVERLOADED,
  onEachReleaseInCi,
  openDesk,
  phone,
  pressUntil,
  refuse,
  say,
  until,
  WIDE,
  withoutOwnRetries,
} from '../rig/index.ts';

onEachReleaseInCi('errors under --keep-going on %s', (version) => {
  const env = withoutOwnRetries(version);

  it('waits out an overload, but not a billing error', async () => {
    const script = inOrder(
      ...Array(version === OLDEST ? 1 : 4).fill(OVERLOADED),
      bash('echo "<$CLAUDE_CODE_RETRY_WATCHDOG>"'),
      refuse('Your credit balance is too low'),
    );
    const desk = await openDesk({ version, env, script });
    const called = phone(desk);
    const terminal = await desk.launch('--keep-going');
    await terminal.enter('my request');
    expect(await called('error')).toBe('error');
    expect(desk.model.turns.at(-1).last).toContain('<>');
    expect(desk.model.turns.at(-1).all.split('[claude-safe]')).toHaveLength(version === OLDEST ? 2 : 1);
    expect(await terminal.quit()).toBe(0);
  });
});

it('gives up after keepGoingHours of overload', async () => {
  const desk = await openDesk({ script: () => OVERLOADED, config: { keepGoing: true, keepGoingHours: 0.001 } });
  const called = phone(desk);
  expect((await desk.safe('-p', 'my request')).exitCode).toBeGreaterThan(0);
  expect(await called('gave-up')).toBe('gave-up');
});

it('waits out a lost connection, on a version that needs us to', WIDE, async () => {
  const script = inOrder(CONNECTION_LOST, say('Back on line.'));
  const desk = await openDesk({ version: OLDEST, env: { CLAUDE_CODE_MAX_RETRIES: '0' }, script });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('my request');
  await terminal.see('Back on line.');
  expect(await kindsIn(desk, (await desk.liveRun()).sessionId)).toEqual(['start', 'wait']);
});

/** One more than Claude Code bears without its watchdog. */
const OVERLOADS = Array(4).fill(OVERLOADED);
const OWN_RETRIES = { env: { CLAUDE_CODE_MAX_RETRIES: '20' } };

it.each([
  ['the environment', { own: OWN_RETRIES }],
  ['the local settings at the root of the repository', { file: '.claude/settings.local.json' }],
])('leaves retries to a user who has set their number in %s', async (_, { own, file }) => {
  const desk = await openDesk({ ...own, script: inOrder(bash('echo "<$CLAUDE_CODE_MAX_RETRIES>"'), ...OVERLOADS) });
  await desk.run(['git', 'init']);
  const cwd = dirname(desk.write(join(desk.project, 'app/main.c'), ''));
  if (file) desk.write(join(desk.project, file), OWN_RETRIES);
  const { stdout, exitCode } = await desk.run(['claude-safe', '--keep-going', '-p', 'my request'], { cwd });
  expect(desk.model.turns.at(-1).last).toContain('<20>');
  expect([stdout, exitCode]).toEqual([expect.stringContaining('529'), 1]);
});

it('does not hang on a pipe given to --settings, which Claude Code refuses', async () => {
  const desk = await openDesk();
  await desk.run(['mkfifo', 'pipe']);
  const args = ['--settings', 'pipe', '-p', 'go'];
  const { stderr } = await desk.run(['claude', ...args]);
  expect(await desk.safe('--keep-going', ...args)).toMatchObject({ stderr, exitCode: 1 });
});

it('waits for a usage limit to lift, until Esc', async () => {
  const limited = (seconds) => ({ ...refuse('Over the limit', 429), headers: { 'retry-after': seconds } });
  const desk = await openDesk({ script: inOrder(limited(1), bash('true'), limited(3600), say('Something else.')) });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('my request');
  await terminal.see(/retrying in (1h|59m)/);
  terminal.keys('\x1b');
  await terminal.see('Interrupted');
  await terminal.enter('my next');
  await terminal.see('Something else.');
  expect(desk.model.turns.at(-1).last).toContain('my next');
  expect(desk.model.turns.at(-1).all).not.toContain('[claude-safe]');
});

it('does not retry after Esc, on a version that needs us to', WIDE, async () => {
  const desk = await openDesk({ version: OLDEST, env: { CLAUDE_CODE_MAX_RETRIES: '0' }, script: inOrder(OVERLOADED) });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('my request');
  const { sessionId } = await desk.liveRun();
  await until('the wait', async () => (await kindsIn(desk, sessionId)).includes('wait'));
  terminal.keys('\x1b');
  await desk.logged('an order was withdrawn');
  await pressUntil(terminal, 'x', () => terminal.inputLine().startsWith('x'));
  await terminal.enter(' my next');
  expect((await desk.model.turn(({ last }) => last.includes('my next'))).all).not.toContain('[claude-safe]');
});
