import { once } from 'node:events';
import { expect, it } from 'vitest';
import { HostStream } from '../../src/launch/host-stream.ts';
import { updateTask } from '../../src/registry/registry.ts';
import { until } from '../rig/index.ts';
import { madeUpTask } from '../tasks/made-up-task.ts';

const line = (fields) => `${JSON.stringify({ type: 'system', ...fields })}\n`;
const stopped = (id, more) => line({ subtype: 'task_notification', task_id: id, status: 'stopped', ...more });
const killed = (id) => line({ subtype: 'task_updated', task_id: id, patch: { status: 'killed' } });
const keptTask = (id) => madeUpTask({ id, key: `${id}.run`, kept: true });

function openStream() {
  const stream = new HostStream();
  const chunks = [];
  stream.on('data', (chunk) => chunks.push(chunk));
  const heard = () => Buffer.concat(chunks).toString();
  return { stream, heard, end: () => once(stream.end(), 'end').then(heard) };
}

it('passes on unchanged, however it is cut, all that is not about a kept command', async () => {
  await madeUpTask({ id: 'plain', key: 'plain.run' });
  const text = `${line({ text: 'é "task_id" 🎹' })}not JSON\n\n${stopped('plain')}${killed('unknown')}no newline`;
  const { stream, end } = openStream();
  for (const byte of Buffer.from(text)) stream.write(Buffer.of(byte));
  expect(await end()).toBe(text);
});

it('never says that a command which runs on has stopped', async () => {
  await keptTask('server');
  const { stream, end } = openStream();
  stream.write(`${stopped('server')}${killed('server')}after\n`);
  expect(await end()).toBe('after\n');
});

it('says that a command has stopped once it has, and holds nothing else up until then', async () => {
  const { key } = await keptTask('stopping');
  const { stream, heard } = openStream();
  stream.write(`${killed('stopping')}${stopped('stopping')}after\n`);
  await until('the next line', () => heard() === 'after\n');
  await updateTask(key, () => ({ status: 'stopped' }));
  await until('both messages', () => heard() === `after\n${killed('stopping')}${stopped('stopping')}`);
});

it('gives the real outcome of a command that a resumed Claude Code took for stopped', async () => {
  const { key } = await keptTask('build');
  const { stream, end } = openStream();
  stream.write(stopped('build', { reason: 'unfinished_at_resume' }));
  await updateTask(key, () => ({ status: 'failed', exitCode: 3 }));
  expect(await end()).toBe(stopped('build', { status: 'failed', summary: 'Background command failed, exit code 3' }));
});
