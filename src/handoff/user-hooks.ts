import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { givenConfigDir } from '../claude/paths.ts';
import { SafeError } from '../system/errors.ts';
import { parseJson } from '../system/fs/json-file.ts';
import { abbreviateHome, packageFile } from '../system/fs/paths.ts';
import { nodeProgram } from '../system/process/node-program.ts';
import { runProgram } from '../system/process/run-program.ts';
import { oneLine, shorten } from '../system/text/plain.ts';

export type UserHookName = 'pre-context-compact' | 'post-context-compact' | 'post-context-clear' | 'run-needs-you';

const EXTENSIONS = ['ts', 'mts', 'cts', 'js', 'mjs', 'cjs'];

const outcomeSchema = z.object({ text: z.optional(z.string()), error: z.optional(z.string()), printed: z.string() });

/** Only the user's own folder is searched, so a cloned repository cannot make us run its code. */
export function findUserHook(name: UserHookName): string | undefined {
  return EXTENSIONS.map((extension) => join(givenConfigDir(), 'hooks', `${name}.${extension}`)).find((path) =>
    existsSync(path),
  );
}

/** Resolves to the text that the hook returned and what it printed. Throws `USER_HOOK` if it fails or hangs. */
export async function runUserHook(
  path: string,
  payload: object,
  options: { cwd: string; seconds: number },
): Promise<{ text?: string; printed: string }> {
  const { cwd, seconds } = options;
  const input = JSON.stringify({ path, payload, timeoutMs: seconds * 1000 });
  const run = await runProgram(nodeProgram(), [packageFile('dist/user-hook.cjs')], {
    cwd,
    input,
    timeoutMs: seconds * 1000 + START_UP_MS,
  });
  const outcome = outcomeSchema.safeParse(parseJson(run.stdout)).data;
  if (outcome && outcome.error === undefined) return outcome;
  const reason =
    outcome?.error ?? (run.timedOut ? 'it did not finish in time' : run.stderr || 'it ended without an answer');
  const shown = shorten(oneLine(reason), 300).replace(/\.$/, '');
  throw new SafeError('USER_HOOK', `Your hook ${abbreviateHome(path)} failed: ${shown}.`, {
    hint: 'The backup is not affected.',
  });
}

/** The runner enforces the limit. This allows for its own start. */
const START_UP_MS = 5000;
