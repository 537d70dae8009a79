import { existsSync, mkdtempSync, realpathSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { execa } from 'execa';
import { DAEMONS_DIR } from './desk.ts';
import { fetchPinned, MORE_VERSIONS, PROJECT_ROOT, VERSIONS } from './pinned.ts';

export default async function prepare(project) {
  project.provide('realHome', process.env.HOME);
  await Promise.all([
    execa('node', ['build.js'], { cwd: PROJECT_ROOT }),
    ...[...VERSIONS, ...MORE_VERSIONS].map(fetchPinned),
  ]);
  // The scratch homes are removed here, because a file whose tests are all skipped runs no clean-up of its own.
  const homes = realpathSync(mkdtempSync(join(tmpdir(), 'homes-')));
  project.provide('homes', homes);
  const made = existsSync(DAEMONS_DIR) ? [homes] : [homes, DAEMONS_DIR];
  return () => {
    for (const dir of made) rmSync(dir, { recursive: true, force: true });
  };
}
