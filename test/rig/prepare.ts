import { execa } from 'execa';
import { fetchPinned, PROJECT_ROOT, VERSIONS } from './pinned.ts';

export default async function prepare(project) {
  project.provide('realHome', process.env.HOME);
  await Promise.all([execa('node', ['build.js'], { cwd: PROJECT_ROOT }), ...VERSIONS.map(fetchPinned)]);
}
