import { describe } from 'vitest';
import { CURRENT, VERSIONS } from './pinned.ts';

/** The options of a test that `npm run test:wide` runs and `npm test` leaves out. */
export const WIDE = { tags: ['wide'] };

/** The options of a unit test that takes seconds. `npm test` runs it, and `npm run test:unit` leaves it out. */
export const SLOW = { tags: ['slow'] };

/** Declares a suite for each release. `%s` in the title stands for the version. Only the current one is not wide. */
export function onEachRelease(title, declare, versions = VERSIONS) {
  for (const version of versions) {
    describe(title.replace('%s', version), version === CURRENT ? {} : WIDE, () => declare(version));
  }
}
