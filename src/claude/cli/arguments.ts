import { isUuid } from '../session-id.ts';
import { type Reach, readReach } from './tool-limits.ts';

// These tables only save asking. A word or a flag that is in none of them still reaches Claude Code as it would without us.

/** Claude Code's own commands. They get nothing of ours: with a plugin loaded, some print something else. */
const SUBCOMMANDS = new Set(
  `accept-program agents attach auth auto-mode bridge doctor gateway import install kill logs mcp plugin plugins purge rc
   remote remote-control respawn rm self-hosted-runner setup-token stop sync ultrareview update upgrade`.split(/\s+/),
);

const TAKES_A_VALUE = new Set(
  `--agent --agent-color --agent-id --agent-name --agent-type --agents --append-system-prompt
   --append-system-prompt-file --autocompact --debug-file --effort --environment --fallback-model --input-format
   --json-schema --managed-settings --max-budget-usd --max-thinking-tokens --max-turns --model -n --name --output-format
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

const TAKES_NO_VALUE = new Set(
  `--allow-account-switch --allow-dangerously-skip-permissions --ax-screen-reader --background --bare --bg --brief -c --chrome
   --continue --dangerously-skip-permissions --desktop --disable-slash-commands --exclude-dynamic-system-prompt-sections
   --fork-session --forward-subagent-text -h --help --ide --include-hook-events --include-partial-messages --mcp-debug
   --no-chrome --no-session-persistence -p --print --replay-user-messages --restricted --safe-mode --strict-mcp-config
   --tmux -v --verbose --version`.split(/\s+/),
);

export function knownFlags(): string[] {
  return [...TAKES_NO_VALUE, ...TAKES_A_VALUE, ...TAKES_VALUES, ...MAY_TAKE_A_VALUE];
}

export function isKnownFlag(flag: string): boolean {
  return knownFlags().includes(flag);
}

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
  /** With `background` the session runs in another process, which gets our plugin. With `remote` it is out of our reach. */
  mode: 'session' | 'background' | 'remote' | 'purge' | 'subcommand' | 'help' | 'version';
  /** The arguments up to a word that may be a command or a prompt, where only Claude Code can tell. */
  doubtfulWords: string[] | undefined;
  /** It has a flag that we do not know, and which may refuse a `--session-id`. */
  hasUnknownFlag: boolean;
  /** It surely holds a prompt for the model, and not a slash command or the value of a flag that we do not know. */
  startsTurn: boolean;
  /** It runs with no interface: under `-p`, or for a host such as the Agent SDK, which passes no `-p`. */
  print: boolean;
  reach: Reach;
  isRestricted: boolean;
  outputFormat: string;
  isVerbose: boolean;
  /** More prompts may follow on stdin, so the end of a turn is not the end of the run. */
  streamsInput: boolean;
  /** Which session it opens. `chosen` is one that only Claude Code can resolve, such as by its picker. */
  opens: { kind: 'new' } | { kind: 'resume'; id: string } | { kind: 'continue' } | { kind: 'chosen' };
  forks: boolean;
  makesWorktree: boolean;
  /** The id that `--session-id` gives a new or forked session. */
  chosenId: string | undefined;
  /** The flag that turns every hook off, if one is there. */
  hooksOffBy: string | undefined;
  /** One of several ways to ask for no history; `asksForNoHistory` knows them all. */
  hasNoPersistenceFlag: boolean;
  mcpConfigs: string[];
  pluginDirs: string[];
  /** The values of `--settings`. */
  givenSettings: string[];
  /** The values of `--managed-settings`. */
  managedSettings: string[];
  /** Which of `user`, `project` and `local` it reads settings from. */
  settingSources: string[];
};

const COMMAND_LIKE = /^[a-z][a-z0-9-]*$/;
const IN_BACKGROUND = ['--bg', '--background', '--tmux'];
const REMOTE = ['--cloud', '--desktop', '--environment'];

export function describeInvocation(args: string[]): Invocation {
  const { flags, words, rest, lacksValue } = scan(args);
  const has = (...names: string[]): boolean => names.some((name) => flags.has(name));
  const streamsInput = flags.get('--input-format')?.at(-1) === 'stream-json';
  const print = has('-p', '--print') || streamsInput;
  // `project purge` is the older name of `purge`.
  const command = args[0] === 'project' && args[1] === 'purge' ? 'purge' : args[0];
  const hasUnknownFlag = ![...flags.keys()].every(isKnownFlag);
  // The first plain word may be the value of a flag that we do not know. Under -p, newer versions take any for the prompt.
  const doubtful = (hasUnknownFlag ? words : words.slice(0, 1)).findLast((at) =>
    print ? SUBCOMMANDS.has(args[at] ?? '') : COMMAND_LIKE.test(args[at] ?? ''),
  );
  return {
    mode:
      lacksValue || (SUBCOMMANDS.has(command ?? '') && !print)
        ? modeOfCommand(lacksValue ? undefined : command, has)
        : readMode(has),
    doubtfulWords: doubtful === undefined ? undefined : [...args.slice(0, doubtful + 1), ...(print ? ['--print'] : [])],
    hasUnknownFlag,
    startsTurn: /^\s*[^\s/]/.test([...(hasUnknownFlag ? [] : words).map((at) => args[at]), ...rest][0] ?? ''),
    print,
    outputFormat: flags.get('--output-format')?.at(-1) ?? 'text',
    isVerbose: has('--verbose'),
    streamsInput,
    reach: readReach(flags, print),
    isRestricted: has('--restricted'),
    opens: readOpens(flags),
    makesWorktree: has('-w', '--worktree'),
    forks: has('--fork-session'),
    chosenId: flags.get('--session-id')?.findLast((id) => isUuid(id)),
    hooksOffBy: ['--bare', '--safe-mode'].find((name) => has(name)),
    hasNoPersistenceFlag: has('--no-session-persistence'),
    mcpConfigs: flags.get('--mcp-config') ?? [],
    pluginDirs: flags.get('--plugin-dir') ?? [],
    givenSettings: flags.get('--settings') ?? [],
    managedSettings: flags.get('--managed-settings') ?? [],
    settingSources: (flags.get('--setting-sources')?.at(-1) ?? 'user,project,local').split(/\s*,\s*/),
  };
}

function readMode(has: (...names: string[]) => boolean): Invocation['mode'] {
  if (has('-v', '-V', '--version')) return 'version';
  if (has('-h', '--help')) return 'help';
  if (has(...REMOTE)) return 'remote';
  return has(...IN_BACKGROUND) ? 'background' : 'session';
}

function modeOfCommand(name: string | undefined, has: (...names: string[]) => boolean): Invocation['mode'] {
  if (has('-h', '--help', '--json')) return 'subcommand';
  return name === 'agents' ? 'background' : name === 'purge' ? 'purge' : 'subcommand';
}

function readOpens(flags: Map<string, string[]>): Invocation['opens'] {
  // Claude Code will refuse a bad id, in its own words.
  const hasBadId = flags.has('--session-id') && !isUuid(flags.get('--session-id')?.at(-1) ?? '');
  if (hasBadId || flags.has('--from-pr') || flags.has('--teleport')) return { kind: 'chosen' };
  const resume = flags.get('--resume') ?? flags.get('-r');
  if (resume) return resume[0] && isUuid(resume[0]) ? { kind: 'resume', id: resume[0] } : { kind: 'chosen' };
  return flags.has('--continue') || flags.has('-c') ? { kind: 'continue' } : { kind: 'new' };
}

type Scan = {
  flags: Map<string, string[]>;
  /** The places of the plain words. */
  words: number[];
  /** What follows `--`. */
  rest: string[];
  /** Where a flag of ours can stand. */
  end: number;
  lacksValue: boolean;
};

function scan(args: string[]): Scan {
  const flags = new Map<string, string[]>();
  const add = (name: string, values: string[]): unknown => flags.set(name, [...(flags.get(name) ?? []), ...values]);
  const words: number[] = [];
  let lacksValue = false;
  let index = 0;
  for (; index < args.length && args[index] !== '--'; index++) {
    const word = args[index] ?? '';
    const values = args.slice(index + 1, index + 1 + countValues(args, index));
    index += values.length;
    lacksValue = values.length === 0 && (TAKES_A_VALUE.has(word) || TAKES_VALUES.has(word));
    const [, name, value] = /^(--[^=]+)=(.*)$/s.exec(word) ?? [];
    if (name) add(name, [value ?? '']);
    else if (/^-[cp]+r?$/.test(word))
      for (const letter of word.slice(1)) add(`-${letter}`, letter === 'r' ? values : []);
    else if (word.startsWith('-')) add(word, values);
    else words.push(index);
  }
  // A last flag that we do not know might take ours for its value.
  const last = args[index - 1] ?? '';
  return {
    flags,
    words,
    rest: args.slice(index + 1),
    lacksValue,
    end: index > 1 && flags.get(last)?.length === 0 && !isKnownFlag(last) ? index - 1 : index,
  };
}

/** Ours go last, since Claude Code knows some commands and flags only as its very first argument, and use `=`. */
export function addOwnArguments(args: string[], own: { pluginDir?: string; newSessionId?: string }): string[] {
  const ours = [
    ...(own.pluginDir ? [`--plugin-dir=${own.pluginDir}`] : []),
    ...(own.newSessionId ? [`--session-id=${own.newSessionId}`] : []),
  ];
  return args.toSpliced(scan(args).end, 0, ...ours);
}

/** What `--resume` was given, which is empty for the picker, and the means to give it something else. */
export function resumeTarget(args: string[]): { value: string; replaced(id: string): string[] } | undefined {
  for (let index = 0; index < args.length && args[index] !== '--'; index += 1 + countValues(args, index)) {
    const word = args[index] ?? '';
    const at = index;
    if (word.startsWith('--resume='))
      return { value: word.slice('--resume='.length), replaced: (id) => args.with(at, `--resume=${id}`) };
    if (word === '--resume' || /^-[cp]*r$/.test(word))
      return { value: countValues(args, at) ? (args[at + 1] ?? '') : '', replaced: (id) => args.with(at + 1, id) };
  }
  return undefined;
}
