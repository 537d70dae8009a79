import { mkdirSync, readdirSync, renameSync, rmSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { expect, it, onTestFinished, vi } from 'vitest';
import { withLock } from '../../src/system/fs/lock.ts';
import { scratchDir, until } from '../rig/index.ts';

it('lets one holder in at a time', async () => {
  const dir = join(scratchDir(), 'lock');
  let counter = 0;
  const increment = async () => {
    const seen = counter;
    await setImmediate();
    counter = seen + 1;
  };
  await Promise.all(Array.from({ length: 20 }, () => withLock(dir, increment)));
  expect(counter).toBe(20);
});

it("is free at once after its holder's death, and names a holder that lives", async () => {
  const dir = join(scratchDir(), 'lock');
  mkdirSync(dir);
  writeFileSync(join(dir, `${process.pid}+an-earlier-start+boot+1`), '');
  await withLock(
    dir,
    () => expect(withLock(dir, async () => {}, 0)).rejects.toThrow(`Process ${process.pid} holds`),
    0,
  );
  expect(readdirSync(dir)).toEqual([]);
});

it('waits for a holder in another container for as long as it touches its ticket', async () => {
  const dir = join(scratchDir(), 'lock');
  mkdirSync(dir);
  const ticket = join(dir, '7+start+boot+12345000001');
  writeFileSync(ticket, '');
  await expect(withLock(dir, async () => {}, 0)).rejects.toThrow('Process 7 holds');
  utimesSync(ticket, 0, 0);
  expect(await withLock(dir, async () => 'held', 0)).toBe('held');
});

it('touches its own ticket while it holds the lock', async () => {
  const dir = join(scratchDir(), 'lock');
  vi.useFakeTimers({ toFake: ['setInterval', 'clearInterval'] });
  onTestFinished(() => vi.useRealTimers());
  await withLock(dir, async () => {
    const ticket = join(dir, readdirSync(dir)[0]);
    utimesSync(ticket, 0, 0);
    vi.advanceTimersByTime(10_000);
    await until('the ticket to be touched', () => statSync(ticket).mtimeMs > 0);
  });
});

it('is free again once a ticket that could not be removed can be', async () => {
  const dir = join(scratchDir(), 'lock');
  let ticket = '';
  const jam = async () => {
    ticket = join(dir, readdirSync(dir)[0]);
    rmSync(ticket);
    mkdirSync(ticket);
  };
  await expect(withLock(dir, jam)).rejects.toThrow(process.platform === 'darwin' ? 'EPERM' : 'EISDIR');
  rmSync(ticket, { recursive: true });
  writeFileSync(ticket, '');
  expect(await withLock(dir, async () => 'held')).toBe('held');
});

it('is free again once a disk that went away under its holder is back', async () => {
  const root = scratchDir();
  const [disk, away] = [join(root, 'disk'), join(root, 'away')];
  const dir = join(disk, 'lock');
  await withLock(dir, async () => renameSync(disk, away));
  renameSync(away, disk);
  expect(await withLock(dir, async () => 'held')).toBe('held');
});
