import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { RUN_DIR_VARIABLE } from '../store/run-dir.ts';
import { ifExistsSync } from '../system/errors.ts';

/**
 * The session whose command started us. CLAUDE_SESSION_ID says so, but the shell prefix withholds it from a command
 * that names `claude`, which may be an alias for us. And a plain Claude Code that a script started hands it on unchanged.
 */
export function callingSession(env: NodeJS.ProcessEnv): string | undefined {
  const { CLAUDE_SESSION_ID: given, CLAUDE_CODE_SESSION_ID: nearest, [RUN_DIR_VARIABLE]: runDir } = env;
  const ofRun = runDir && ifExistsSync(() => readFileSync(join(runDir, 'session-id'), 'utf8').trim());
  return ofRun && (!given || given === ofRun) ? nearest || ofRun : given;
}
