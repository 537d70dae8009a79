import { statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it, vi } from 'vitest';
import { createRecording } from '../../src/terminal/recording.ts';
import { filesUnder, readText, scratchDir } from '../rig/index.ts';

const eventsIn = (file) =>
  readText(file)
    .trimEnd()
    .split('\n')
    .slice(1)
    .map((line) => JSON.parse(line));
const fail = (error) => {
  throw error;
};

it('keeps a character whole across chunks and flushes', async () => {
  const dir = scratchDir();
  const recording = createRecording({ format: 'cast', runId: 'run', maxBytes: 1e6 });
  recording.writeTo(dir, fail);
  for (const byte of Buffer.from('世🙂')) {
    recording.output(Buffer.from([byte]));
    await recording.close();
  }
  expect(
    eventsIn(filesUnder(dir)[0])
      .map(([, , text]) => text)
      .join(''),
  ).toBe('世🙂');
});

it('stays under its cap, keeps the end and says what went', async () => {
  const dir = scratchDir();
  const recording = createRecording({ format: 'cast', runId: 'run', maxBytes: 40_000 });
  recording.writeTo(dir, fail);
  for (let line = 0; line < 5000; line++) recording.output(Buffer.from(`\x1b[1mline ${line} of the output\r\n`));
  await recording.close();
  const files = filesUnder(dir);
  expect(files.reduce((sum, file) => sum + statSync(file).size, 0)).toBeLessThanOrEqual(40_000);
  const text = JSON.stringify(files.map(eventsIn));
  expect(text).toContain('line 4999 of');
  expect(text).toContain('was dropped');
});

it('drops output rather than hold it without bound, and says so', async () => {
  const dir = scratchDir();
  const recording = createRecording({ format: 'log', runId: 'run', maxBytes: 1e9 });
  for (let megabyte = 0; megabyte < 20; megabyte++) recording.output(Buffer.alloc(1 << 20, 'x'));
  recording.writeTo(dir, fail);
  await recording.close();
  expect(readText(filesUnder(dir)[0]).slice(-100)).toContain(`${3 << 20} bytes were not recorded`);
});

it('reports a folder that cannot be written, and does not throw', async () => {
  const onFault = vi.fn();
  const recording = createRecording({ format: 'log', runId: 'run', maxBytes: 1e6 });
  recording.output(Buffer.from('text'));
  recording.writeTo(join(import.meta.filename, 'below-a-file'), onFault);
  await recording.close();
  expect(onFault).toHaveBeenCalledWith(expect.objectContaining({ code: 'ENOTDIR' }));
});
