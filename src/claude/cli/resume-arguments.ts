import { countValues, isKnownFlag } from './arguments.ts';

/** They say how the first start came by its session, or do something once. */
const FOR_THE_FIRST_START = new Set(
  `-c --continue -r --resume --session-id --fork-session --from-pr --teleport --resume-session-at --rewind-files
   -w --worktree --prefill --file --init --maintenance -n --name`.split(/\s+/),
);

export type Resumption = {
  /** Without one, the session starts afresh. */
  sessionId: string | undefined;
  /** The first prompt, by which it is told from the value of a flag that we do not know. */
  firstPrompt?: string;
  /** Set where the session has moved away from what the arguments say. */
  model?: string;
  permissionMode?: string;
  prompt?: string;
};

/** The arguments that open the same session again, in the same way, and repeat nothing. */
export function resumeArguments(
  args: string[],
  { sessionId, firstPrompt, model, permissionMode, prompt }: Resumption,
): string[] {
  const kept: string[] = [];
  for (let index = 0; index < args.length && args[index] !== '--'; index++) {
    const word = args[index] ?? '';
    if (!word.startsWith('-')) continue;
    const [name = ''] = word.split('=');
    const next = args[index + 1];
    const isShortGroup = /^-[cp]+r?$/.test(word);
    const mayBeValue =
      !isShortGroup &&
      word === name &&
      !isKnownFlag(name) &&
      next &&
      !next.startsWith('-') &&
      next.trim() !== firstPrompt?.trim();
    const group = args.slice(index, index + 1 + (mayBeValue ? 1 : countValues(args, index)));
    index += group.length - 1;
    if (isShortGroup) kept.push(...(word.includes('p') ? ['-p'] : []));
    else if (permissionMode && name === '--dangerously-skip-permissions')
      kept.push('--allow-dangerously-skip-permissions');
    else if (
      !FOR_THE_FIRST_START.has(name) &&
      !(model && name === '--model') &&
      !(permissionMode && name === '--permission-mode')
    )
      kept.push(...group);
  }
  const flag = (name: string, value: string | undefined): string[] => (value ? [name, value] : []);
  return [
    ...kept,
    ...flag('--model', model),
    ...flag('--permission-mode', permissionMode),
    ...flag('--resume', sessionId),
    ...flag('--', prompt),
  ];
}

/** The mode in which nothing can be changed, for when we cannot know which one the user chose last. */
export const NARROWEST_MODE = 'plan';
