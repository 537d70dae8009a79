import { dirname } from 'node:path';
import { fill, findInstallFunction, readTemplate } from '../claude/hooks/templates.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { dataDir } from '../system/fs/paths.ts';

const EXECUTABLE = 0o700;

/** Writes the script that an editor can run in place of `claude`, and returns its path. */
export async function writeWrapper(): Promise<string> {
  const path = dataDir('wrapper');
  const script = fill(readTemplate('wrapper'), { FIND_INSTALL: findInstallFunction() });
  await makePrivateDir(dirname(path));
  await writeDurably(path, async (file) => {
    await file.writeFile(script);
    await file.chmod(EXECUTABLE);
  });
  return path;
}
