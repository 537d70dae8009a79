import type { BareRun } from '../../feature/run.ts';
import { hasDescendantWith } from '../../system/process/table.ts';

/** Our shell prefix sets this for the user's hooks. */
const HOOK_MARKER = 'CLAUDE_SAFE_RUN_HOOK';

/** Only the module reports that a turn's Stop hooks have all ended. Without it, we look for their processes. */
export async function isUserHookRunning({ claude, files }: BareRun): Promise<boolean> {
  const pid = (await claude.identity)?.pid;
  return pid !== undefined && hasDescendantWith(pid, `${HOOK_MARKER}=${files.dir}`);
}
