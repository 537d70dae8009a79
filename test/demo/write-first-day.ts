// `npm run demo:first-day` puts today's real output into docs/first-day.md.
import { writeFileSync } from 'node:fs';
import { createDesk } from '../rig/desk.ts';
import { CURRENT, fetchPinned } from '../rig/pinned.ts';
import { DESK, PAGE, playFirstDay } from './first-day.ts';

await fetchPinned(CURRENT);
const desk = await createDesk(DESK);
try {
  writeFileSync(PAGE, await playFirstDay(desk));
} finally {
  await desk.close();
}
