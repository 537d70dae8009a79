import { formatBytes } from '../system/text.ts';

const BAR_WIDTH = 24;

/** A progress bar on stderr, drawn only on a terminal. */
export function createProgress(total: { items: number; bytes: number }): {
  advance(bytes: number): void;
  clear(): void;
} {
  const draw = (line: string): void => void (process.stderr.isTTY && process.stderr.write(`\r\x1b[K${line}`));
  const done = { items: 0, bytes: 0 };
  const show = (): void => {
    const filled = Math.round((BAR_WIDTH * done.bytes) / Math.max(total.bytes, 1));
    draw(
      `[${'#'.repeat(filled).padEnd(BAR_WIDTH, '.')}] ${done.items}/${total.items}  ${formatBytes(done.bytes)} of ${formatBytes(total.bytes)}`,
    );
  };
  show();
  return {
    advance(bytes) {
      done.items++;
      done.bytes += bytes;
      show();
    },
    clear: () => draw(''),
  };
}
