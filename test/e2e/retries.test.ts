import { describe, expect, it } from 'vitest';
import {
  bash,
  CONNECTION_LOST,
  inOrder,
  kindsIn,
  OLDEST,
  OVERLOADED,
  openDesk,
  phone,
  pressUntil,
  refuse,
  say,
  until,
  VERSIONS,
  withoutOwnRetries,
} from '../rig/index.ts';

describe.each(VERSIONS)('errors under --keep-going on %s', (version) => {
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

it('waits out a lost connection, on a version that needs us to', async () => {
  const script = inOrder(CONNECTION_LOST, say('Back on line.'));
  const desk = await openDesk({ version: OLDEST, env: { CLAUDE_CODE_MAX_RETRIES: '0' }, script });
  const terminal = await desk.launch('--keep-going');
  await terminal.enter('my request');
  await terminal.see('Back on line.');
  expect(await kindsIn(desk, (await desk.liveRun()).sessionId)).toEqual(['start', 'wait']);
});

it.each([
  ['the environment', { env: { CLAUDE_CODE_MAX_RETRIES: '20' } }],
  ['settings.json', { settings: { env: { CLAUDE_CODE_MAX_RETRIES: '20' } } }],
])('leaves retries to a user who has set their number in %s', async (_, own) => {
  const desk = await openDesk(own);
  const overloads = Array(4).fill(OVERLOADED);
  const { stdout, exitCode } = await desk.print(['--keep-going', 'my request'], ...overloads, say('Waited out.'));
  expect([stdout, exitCode]).toEqual([expect.stringContaining('529'), 1]);
});

it('does not retry after Esc, on a version that needs us to', async () => {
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
