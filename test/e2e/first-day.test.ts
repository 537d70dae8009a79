import { expect, it } from 'vitest';
import { DESK, PAGE, playFirstDay } from '../demo/first-day.ts';
import { openDesk, readText } from '../rig/index.ts';

/** Ids, times, sizes and the widths of columns differ from run to run. */
const shapeOf = (text) =>
  text
    .replace(/\b([0-9a-f]{7,}[0-9a-f-]*|b[0-9a-z]{8})\b/g, 'ID')
    .replace(/\b(\d+ (milli)?(second|minute)s?( ago)?|just now)/g, 'TIME')
    .replace(/\b[\d.]+ [kMGT]?B\b/g, 'SIZE')
    .replace(/\b\d[\d.,]*/g, 'N')
    .replace(/ +/g, ' ');

it('prints what the walk-through shows. After a change, run "npm run demo:first-day"', async () => {
  const played = await playFirstDay(await openDesk(DESK));
  expect(shapeOf(played)).toBe(shapeOf(readText(PAGE)));
});
