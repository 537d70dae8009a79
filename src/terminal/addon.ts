import { existsSync, readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join } from 'node:path';
import { ifExistsSync, SafeError } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';

const ownRequire = (): NodeJS.Require => createRequire(packageFile('package.json'));

/** Loaded only when needed, so that an addon that is missing or broken costs the pty and nothing else. */
export function loadNodePty(): typeof import('node-pty') {
  if (!wouldAddonCrash()) return ownRequire()('node-pty');
  throw new SafeError('NO_PTY', 'node-pty is not built for this system, which uses musl.', {
    hint: 'To build it, install claude-safe again with a compiler and npm_config_build_from_source=true.',
  });
}

/** The prebuilt addon is for glibc. On musl, as in Alpine, it loads and then crashes the whole process. */
export function wouldAddonCrash(): boolean {
  const usesMusl = ifExistsSync(() => readFileSync('/proc/self/maps', 'latin1'))?.includes('/ld-musl-') ?? false;
  return usesMusl && !existsSync(join(dirname(ownRequire().resolve('node-pty')), '../build/Release/pty.node'));
}
