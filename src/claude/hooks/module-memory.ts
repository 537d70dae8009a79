import { existsSync, realpathSync, statSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { makePrivateDir, writeDurably } from '../../system/fs/durable.ts';
import { stateDir } from '../../system/fs/paths.ts';
import { shortHash } from '../../system/text/hash.ts';
import { isAtLeast } from '../cli/program.ts';
import { MODULE_SINCE } from './config.ts';

/** Whether to rely on the in-process module. What happened last time with this very program outranks its version. */
export function expectsModule(program: string, version: string | undefined): boolean {
  if (existsSync(marker(program, false))) return false;
  return version ? isAtLeast(version, MODULE_SINCE) : existsSync(marker(program, true));
}

export async function rememberModule(program: string, didLoad: boolean): Promise<void> {
  await makePrivateDir(stateDir('programs'));
  await writeDurably(marker(program, didLoad), '');
  await rm(marker(program, !didLoad), { force: true });
}

function marker(program: string, didLoad: boolean): string {
  const identity = shortHash(`${realpathSync(program)}:${statSync(program).mtimeMs}`);
  return stateDir('programs', `${identity}.${didLoad ? 'loads-module' : 'no-module'}`);
}
