import { isUuid } from '../session-id.ts';

/** Claude Code's own commands. They get nothing of ours: with a plugin loaded, some print something else. */
const SUBCOMMANDS = new Set(
  `accept-program agents attach auth auto-mode config daemon doctor gateway import install kill logs mcp
   migrate-installer plugin plugins project purge rc remote-control respawn rm setup-token stop ultrareview update
   upgrade`.split(/\s+/),
);

const TAKES_A_VALUE = new Set(
  `--agent --agent-color --agent-id --agent-name --agent-type --agents --append-system-prompt
   --append-system-prompt-file --autocompact --debug-file --effort --environment --fallback-model --input-format
   --json-schema --max-budget-usd --max-thinking-tokens --max-turns --model -n --name --output-format
   --parent-session-id --permission-mode --permission-prompt-tool --permission-prompts --plugin-dir --plugin-url
   --prefill --remote-control-session-name-prefix --resume-session-at --rewind-files --sdk-url --session-id
   --setting-sources --settings --system-prompt --system-prompt-file --system-prompt-snapshot --team-name
   --teammate-mode --thinking`.split(/\s+/),
);

const TAKES_VALUES = new Set(
  '--add-dir --allowedTools --allowed-tools --betas --disallowedTools --disallowed-tools --file --mcp-config --tools'.split(
    ' ',
  ),
);

const MAY_TAKE_A_VALUE = new Set(
  '--cloud -d --debug --from-pr --prompt-suggestions --remote-control -r --resume --teleport -w --worktree'.split(' '),
);

/** How many of the words after `args[index]` are its values, as Claude Code would read them. */
export function countValues(args: string[], index: number): number {
  const flag = args[index] ?? '';
  const rest = args.slice(index + 1);
  const nextFlag = rest.findIndex((word) => word.startsWith('-'));
  const plainWords = nextFlag === -1 ? rest.length : nextFlag;
  if (TAKES_A_VALUE.has(flag)) return Math.min(1, rest.length);
  if (TAKES_VALUES.has(flag)) return Math.min(plainWords || 1, rest.length);
  return MAY_TAKE_A_VALUE.has(flag) || /^-[cp]+r$/.test(flag) ? Math.min(1, plainWords) : 0;
}

/** What a command line asks of Claude Code. */
export type Invocation = {
  mode: 'session' | 'subcommand' | 'help' | 'version';
  print: boolean;
  /** More prompts may follow on stdin, so the end of a turn is not the end of the run. */
  streamsInput: boolean;
  /** Which session it opens. `chosen` is one that only Claude Code can resolve, such as by its picker. */
  opens: { kind: 'new' } | { kind: 'resume'; id: string } | { kind: 'continue' } | { kind: 'chosen' };
  forks: boolean;
  /** The id that `--session-id` gives a new or forked session. */
  chosenId: string | undefined;
  /** The flag that turns every hook off, if one is there. */
  hooksOffBy: string | undefined;
  persistsSession: boolean;
  mcpConfigs: string[];
};

/** The session runs in another process or on another machine, so this one has nothing to protect. */
const HANDS_OVER = ['--bg', '--background', '--cloud', '--desktop', '--tmux'];

export function describeInvocation(args: string[]): Invocation {
  const { flags, firstWord } = scan(args);
  const has = (...names: string[]): boolean => names.some((name) => flags.has(name));
  return {
    mode: readMode(has, firstWord),
    print: has('-p', '--print'),
    streamsInput: flags.get('--input-format')?.at(-1) === 'stream-json',
    opens: readOpens(flags),
    forks: has('--fork-session'),
    chosenId: flags.get('--session-id')?.findLast((id) => isUuid(id)),
    hooksOffBy: ['--bare', '--safe-mode'].find((name) => has(name)),
    persistsSession: !has('--no-session-persistence'),
    mcpConfigs: flags.get('--mcp-config') ?? [],
  };
}

function readMode(has: (...names: string[]) => boolean, firstWord = ''): Invocation['mode'] {
  if (SUBCOMMANDS.has(firstWord) || has(...HANDS_OVER)) return 'subcommand';
  if (has('-v', '-V', '--version')) return 'version';
  return has('-h', '--help') ? 'help' : 'session';
}

function readOpens(flags: Map<string, string[]>): Invocation['opens'] {
  // Claude Code will refuse a bad id, in its own words.
  const hasBadId = flags.has('--session-id') && !isUuid(flags.get('--session-id')?.at(-1) ?? '');
  if (hasBadId || flags.has('--from-pr') || flags.has('--teleport')) return { kind: 'chosen' };
  const resume = flags.get('--resume') ?? flags.get('-r');
  if (resume)
    return resume[0] && isUuid(resume[0]) ? { kind: 'resume', id: resume[0].toLowerCase() } : { kind: 'chosen' };
  return flags.has('--continue') || flags.has('-c') ? { kind: 'continue' } : { kind: 'new' };
}

function scan(args: string[]): { flags: Map<string, string[]>; firstWord: string | undefined } {
  const flags = new Map<string, string[]>();
  const add = (name: string, values: string[]): unknown => flags.set(name, [...(flags.get(name) ?? []), ...values]);
  let firstWord: string | undefined;
  for (let index = 0; index < args.length && args[index] !== '--'; index++) {
    const word = args[index] ?? '';
    const values = args.slice(index + 1, index + 1 + countValues(args, index));
    index += values.length;
    const [, name, value] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    if (name) add(name, [value ?? '']);
    else if (/^-[cp]+r?$/.test(word))
      for (const letter of word.slice(1)) add(`-${letter}`, letter === 'r' ? values : []);
    else if (word.startsWith('-')) add(word, values);
    else firstWord ??= word;
  }
  return { flags, firstWord };
}

/** Ours go first and use `=`, so that they can neither take the user's prompt as a value nor become one. */
export function addOwnArguments(args: string[], own: { pluginDir?: string; newSessionId?: string }): string[] {
  return [
    ...(own.pluginDir ? [`--plugin-dir=${own.pluginDir}`] : []),
    ...(own.newSessionId ? [`--session-id=${own.newSessionId}`] : []),
    ...args,
  ];
}
