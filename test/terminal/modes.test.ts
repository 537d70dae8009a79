import { expect, it } from 'vitest';
import { createModeTracker } from '../../src/terminal/modes.ts';

function undoAfter(chunks) {
  const tracker = createModeTracker(() => {});
  for (const chunk of chunks) tracker.scan(chunk);
  return tracker.undo();
}

it('has nothing to undo after a clean exit', () => {
  expect(undoAfter(['\x1b[?1049h\x1b[?25l\x1b[>1u\x1b[>4;2m', '\x1b[>4m\x1b[<u\x1b[?25h\x1b[?1049l'])).toBe('');
});

it('undoes what a crash left on, even if each byte came alone', () => {
  const output = '\x1b[?1000;1006h\x1b[?25l\x1b[>1u\x1b[>4;2m';
  expect(undoAfter(output.split(''))).toBe('\x1b[?1000l\x1b[?1006l\x1b[?25h\x1b[<1u\x1b[>4m\x1b[0m');
});
