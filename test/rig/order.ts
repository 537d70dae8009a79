import { BaseSequencer } from 'vitest/node';

/** Slowest first. By size alone, a short file that plays on many releases would start last, and run alone. */
const SLOW = ['e2e/main-job', 'test/e2e/', 'test/package/', 'test/faults/', ''];

export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId }) => SLOW.findIndex((part) => moduleId.includes(part));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}
