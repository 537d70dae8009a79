import { BaseSequencer } from 'vitest/node';

/** The main job is a short file that runs once for every release and Node. By size it would start last, and run alone. */
export class LongestFirst extends BaseSequencer {
  async sort(files) {
    const isMainJob = ({ moduleId }) => Number(moduleId.endsWith('main-job.test.ts'));
    return (await super.sort(files)).sort((a, b) => isMainJob(b) - isMainJob(a));
  }
}
