import { spawnSync } from 'node:child_process';

/** A mount namespace gives one run a small disk, or a policy file, that nothing else on the machine sees. */
export const PRIVATE_MOUNTS = ['unshare', '--user', '--map-root-user', '--mount'];
export const canMount =
  spawnSync(PRIVATE_MOUNTS[0], [...PRIVATE_MOUNTS.slice(1), 'mount', '-t', 'tmpfs', 'none', '/mnt']).status === 0;
