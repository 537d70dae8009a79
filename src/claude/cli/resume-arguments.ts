import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { countValues, isKnownFlag } from './arguments.ts';

/** These say how the first start found its session, or do something that must happen only once. */
const FOR_THE_FIRST_START = new Set(
  `-c --continue -r --resume --session-id --fork-session --from-pr --teleport --resume-session-at --rewind-files
   -w --worktree --prefill --file --init --maintenance -n --name`.split(/\s+/),
);

const TAKE_PATHS = new Set(
  `--add-dir --append-system-prompt-file --debug-file --mcp-config --plugin-dir --settings
   --system-prompt-file`.split(/\s+/),
);

const SET_THE_MODE = ['--permission-mode', '--dangerously-skip-permissions'];

/** The mode in which nothing can be changed, for when we cannot know which one the user chose last. */
export const NARROWEST_MODE = 'plan';

export type Flag = { name: string; values: string[]; words: string[] };

/** What a -p run may use up. */
export type Limits = { turns?: number; usd?: number };

export type Resumption = {
  /** Without one, the session starts afresh. */
  sessionId: string | undefined;
  /** The first prompt, by which it is told from the value of a flag that we do not know. */
  firstPrompt?: string;
  /** These three replace what the arguments say. */
  model?: string;
  permissionMode?: string;
  limits?: Limits;
  prompt?: string;
};

/** The arguments that open the same session again, in the same way, and repeat nothing. */
export function resumeArguments(
  args: string[],
  { sessionId, firstPrompt, model, permissionMode, limits, prompt }: Resumption,
): string[] {
  const replacements = Object.entries({
    '--model': model,
    '--permission-mode': permissionMode,
    '--max-turns': limits?.turns?.toString(),
    '--max-budget-usd': limits?.usd?.toString(),
    '--resume': sessionId,
    '--': prompt,
  }).flatMap(([name, value]) => (value ? [[name, value]] : []));
  const kept = splitIntoFlags(args, firstPrompt).flags.flatMap(({ name, words }) => {
    if (permissionMode && name === '--dangerously-skip-permissions') return '--allow-dangerously-skip-permissions';
    return FOR_THE_FIRST_START.has(name) || replacements.some(([replaced]) => replaced === name) ? [] : words;
  });
  return [...kept, ...replacements.flat()];
}

/** `prompts` are the words that belong to no flag. A group such as `-pc` gives a flag for each letter. */
export function splitIntoFlags(args: string[], firstPrompt?: string): { flags: Flag[]; prompts: string[] } {
  const flags: Flag[] = [];
  const prompts: string[] = [];
  let index = 0;
  for (; index < args.length && args[index] !== '--'; index++) {
    const word = args[index] ?? '';
    if (!word.startsWith('-')) {
      prompts.push(word);
      continue;
    }
    const [, name = word, attached] = /^([^=]+)=(.*)$/s.exec(word) ?? [];
    const isShortGroup = /^-[cp]+r?$/.test(word);
    const next = args[index + 1] ?? '-';
    const mayTakeNext = !isShortGroup && word === name && !isKnownFlag(name) && !next.startsWith('-');
    const values = args.slice(
      index + 1,
      index + 1 + (mayTakeNext && next.trim() !== firstPrompt?.trim() ? 1 : countValues(args, index)),
    );
    index += values.length;
    if (isShortGroup)
      flags.push(...[...word.slice(1)].map((letter) => ({ name: `-${letter}`, values: [], words: [`-${letter}`] })));
    else flags.push({ name, values: attached === undefined ? values : [attached], words: [word, ...values] });
  }
  return { flags, prompts: [...prompts, ...args.slice(index + 1)] };
}

/** For a start in another folder, where a relative path would no longer lead to the same file. */
export function withAbsolutePaths(args: string[], startedIn: string): string[] {
  // Some of these flags also take JSON in place of a path.
  const absolute = (value: string): string =>
    !value.trimStart().startsWith('{') && existsSync(resolve(startedIn, value)) ? resolve(startedIn, value) : value;
  return splitIntoFlags(args).flags.flatMap(({ name, values, words }) =>
    TAKE_PATHS.has(name) ? [name, ...values.map(absolute)] : words,
  );
}

export function limitsIn(args: string[], env: NodeJS.ProcessEnv): Limits {
  const { flags } = splitIntoFlags(args);
  const given = (flag: string): string | undefined => flags.findLast(({ name }) => name === flag)?.values[0];
  // Claude Code takes 0 turns for no limit.
  const positive = (text: string | undefined): number | undefined => (Number(text) > 0 ? Number(text) : undefined);
  return {
    turns: positive(given('--max-turns') ?? env.CLAUDE_CODE_MAX_TURNS),
    usd: positive(given('--max-budget-usd')),
  };
}

export function setsPermissionMode(args: string[]): boolean {
  return splitIntoFlags(args).flags.some(({ name }) => SET_THE_MODE.includes(name));
}

/** A restart brings a prompt of its own, and with this variable Claude Code would add a second. */
export function withoutOwnResumePrompt(env: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const { CLAUDE_CODE_RESUME_INTERRUPTED_TURN: _, ...others } = env;
  return others;
}
