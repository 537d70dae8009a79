import { cpSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { randomSessionId } from '../../src/claude/session-id.ts';
import { CLAUDE_SAFE, openDesk, PROJECT_ROOT, readJson } from '../rig/index.ts';

/** Notes what has been loaded by the time of the spawn, and whether V8 took the bytecode. */
const OBSERVER = `
  const vm = require('node:vm');
  let isRejected;
  vm.Script = class extends vm.Script {
    constructor(...args) {
      super(...args);
      isRejected = this.cachedDataRejected;
    }
  };
  const { dlopen } = process;
  process.dlopen = (...args) => {
    const files = Object.keys(require.cache).filter((file) => file !== __filename);
    require('node:fs').writeFileSync('loaded.json', JSON.stringify({ isRejected, files, own: process.moduleLoadList }));
    return dlopen(...args);
  };`;

it('loads one precompiled file before the spawn, also with a settings file', async () => {
  const desk = await openDesk({ config: { resume: 'never', markers: ['audit-*'], cleanupAfterDays: 3 } });
  const observer = desk.write(join(desk.root, 'observer.cjs'), OBSERVER);
  const terminal = desk.terminal();
  await terminal.launch(['node', '--require', observer, CLAUDE_SAFE]);
  const { isRejected, files, own } = readJson(join(desk.project, 'loaded.json'));
  expect(isRejected).toBe(false);
  expect(files).toEqual([CLAUDE_SAFE, join(PROJECT_ROOT, 'dist/main.cjs')]);
  expect(own.filter((name) => /^NativeModule (child_process|fs\/promises|crypto)$/.test(name))).toEqual([]);
});

it.each([
  [
    'the source has changed but kept its length',
    'main.cjs',
    (text) => text.replace('needs a value', 'NEEDS A VALUE'),
    'NEEDS A VALUE',
  ],
  [
    'the bytecode is cut short',
    `main-${process.version}-${process.platform}-${process.arch}.bytecode`,
    (text) => text.slice(0, -1000),
    'needs a value',
  ],
])('runs the source when %s', async (_, name, change, expected) => {
  const desk = await openDesk();
  const dir = join(desk.root, 'installed');
  for (const each of ['bin', 'config', 'dist', 'package.json'])
    cpSync(join(PROJECT_ROOT, each), join(dir, each), { recursive: true });
  const path = join(dir, 'dist', name);
  writeFileSync(path, change(readFileSync(path, 'latin1')), 'latin1');
  expect((await desk.run([join(dir, 'bin/claude-safe.js'), '--backup-dir'])).stderr).toContain(expected);
});

it('names each new session by a fresh version 4 UUID', () => {
  const ids = Array.from({ length: 200 }, randomSessionId);
  expect(new Set(ids).size).toBe(ids.length);
  for (const id of ids) expect(id).toMatch(/^[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}$/);
});
