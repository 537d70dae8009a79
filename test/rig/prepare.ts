import { existsSync, rmSync } from 'node:fs';
import { execa } from 'execa';
import { DAEMONS_DIR } from './desk.ts';
import { fetchPinned, MORE_VERSIONS, PROJECT_ROOT, VERSIONS } from './pinned.ts';

export default async function prepare(project) {
  project.provide('realHome', process.env.HOME);
  await Promise.all([
    execa('node', ['build.js'], { cwd: PROJECT_ROOT }),
    ...[...VERSIONS, ...MORE_VERSIONS].map(fetchPinned),
  ]);
  if (!existsSync(DAEMONS_DIR)) return () => rmSync(DAEMONS_DIR, { recursive: true, force: true });
}
