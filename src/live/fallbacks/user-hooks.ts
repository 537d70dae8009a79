import type { BareRun } from '../../feature/run.ts';
import { ancestorsOf } from '../../system/process/identity.ts';
import { nativeSource } from '../../system/process/table.ts';

/** Our shell prefix sets this for the user's hooks. */
const HOOK_MARKER = 'CLAUDE_SAFE_RUN_HOOK';

/** Only the module reports that a turn's Stop hooks have all ended. Without it, we look for their processes. */
export async function isUserHookRunning({ claude, files }: BareRun): Promise<boolean> {
  const pid = (await claude.identity)?.pid;
  const hooks = await nativeSource.withEnvironment(`${HOOK_MARKER}=${files.dir}`);
  const ancestors = await Promise.all(hooks.map((hook) => ancestorsOf(hook)));
  return pid !== undefined && ancestors.flat().includes(pid);
}
