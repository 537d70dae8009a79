import { describe } from 'vitest';
import { CURRENT, VERSIONS } from './pinned.ts';

/** The options of a test that `npm run test:wide` runs and `npm test` leaves out. */
export const WIDE = { tags: ['wide'] };

/** The options of a test that only `npm run test:long` runs, because CI has no time for it. */
export const LONG = { tags: ['wide', 'long'] };

/** The options of a unit test that takes seconds. `npm test` runs it, and `npm run test:unit` leaves it out. */
export const SLOW = { tags: ['slow'] };

/** Declares a suite for each release. `%s` in the title stands for the version. The old ones are in the long run. */
export const onEachRelease = suitesWith(LONG);

/** The same for a feature that we build in another way on old releases, which CI therefore runs on them too. */
export const onEachReleaseInCi = suitesWith(WIDE);

function suitesWith(optionsOfOldReleases) {
  return (title, declare, versions = VERSIONS) => {
    for (const version of versions) {
      describe(title.replace('%s', version), version === CURRENT ? {} : optionsOfOldReleases, () => declare(version));
    }
  };
}
