// A fault that the pinned versions do not have, so the test plays Claude Code's part itself.
import { expect, it } from 'vitest';
import { postTo } from '../../src/protocol/transport.ts';
import { fakeClaude, madeUpSession, openDesk, toLine, until } from '../rig/index.ts';

it('injects the brief again, once, if the transcript shows that it never arrived', async () => {
  const desk = await openDesk();
  const { id, path, talk, append } = madeUpSession({ home: desk.home, cwd: desk.project });
  append(talk.user('my request'));
  void desk.safe(fakeClaude(desk, 'setInterval(() => {}, 1000);'), '--resume', id);
  const { dir } = await desk.liveRun();
  const fire = (name, fields) =>
    postTo(dir, '/hook', JSON.stringify({ hook_event_name: name, session_id: id, transcript_path: path, ...fields }));
  const afterToolCall = () => fire('PostToolUse', { tool_name: 'Read' });

  expect(await fire('SessionStart', { source: 'compact' })).toContain('my request');
  expect(await afterToolCall()).toBe('');
  const timestamp = new Date().toISOString();
  append(
    toLine({ type: 'attachment', attachment: { type: 'something_else' }, timestamp }),
    talk.reply('going on', { timestamp }),
  );
  expect(await until('the second try', afterToolCall)).toContain('my request');
  expect(await afterToolCall()).toBe('');
});
