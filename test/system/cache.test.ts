import { existsSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { cacheFile } from '../../src/system/fs/cache.ts';
import { readText, scratchDir } from '../rig/index.ts';

it('gives back what was written, unless its shape or its bytes have changed', () => {
  const dir = scratchDir();
  cacheFile('a', 1, dir).write({ word: 'right' });
  expect(cacheFile('a', 1, dir).read()).toEqual({ word: 'right' });
  expect(cacheFile('a', 2, dir).read()).toBeUndefined();
  expect(readdirSync(dir)).toEqual(['a.json']);
  writeFileSync(join(dir, 'a.json'), readText(join(dir, 'a.json')).replace('right', 'wrong'));
  expect(cacheFile('a', 1, dir).read()).toBeUndefined();
});

it("does without a caller's folder that is gone, and does not make it again", () => {
  const dir = join(scratchDir(), 'gone');
  cacheFile('a', 1, dir).write(1);
  expect(cacheFile('a', 1, dir).read()).toBeUndefined();
  expect(existsSync(dir)).toBe(false);
});
