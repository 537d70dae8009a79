import { readdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it } from 'vitest';
import * as z from 'zod/mini';
import { readStored, writeStored } from '../../src/store/format.ts';
import { writeDurably } from '../../src/system/fs/durable.ts';
import { readText, scratchDir } from '../rig/index.ts';

it("reads a large file as it is now, whatever a caller did to the last reading's result", async () => {
  const path = join(scratchDir(), 'large.json');
  const schema = z.object({ rows: z.array(z.string()) });
  await writeStored(path, { rows: Array(20_000).fill('old') });
  for (let reading = 0; reading < 3; reading++) expect((await readStored(path, schema)).rows.splice(0)[0]).toBe('old');
  writeFileSync(path, readText(path).replace('old', 'new'));
  expect((await readStored(path, schema)).rows[0]).toBe('new');
});

it('leaves the old content, and nothing else, when a write fails halfway', async () => {
  const path = join(scratchDir(), 'file');
  writeFileSync(path, 'old');
  const failing = (file) => file.write('half').then(() => Promise.reject(new Error('disk full')));
  await expect(writeDurably(path, failing)).rejects.toThrow('disk full');
  expect([readText(path), readdirSync(dirname(path))]).toEqual(['old', ['file']]);
});
