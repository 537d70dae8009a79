// What a command accepts. yargs has no public way to read that back, so this notes what the command declares to it.
import type { Argv, CommandModule, Options } from 'yargs';

export type Parameter = Options & { name: string };

export type Grammar = {
  name: string;
  summary: string;
  /** It also runs when no subcommand is named. */
  isDefault: boolean;
  positionals: Parameter[];
  options: Parameter[];
  subcommands: Grammar[];
  examples: string[];
};

export function grammarOf({ command = [], describe, builder }: CommandModule): Grammar {
  const usages = [command].flat();
  const grammar: Grammar = {
    name: usages[0]?.split(' ')[0] ?? '',
    summary: describe || '',
    isDefault: usages.includes('$0'),
    positionals: [],
    options: [],
    subcommands: [],
    examples: [],
  };
  const notes: Record<string | symbol, (...args: never[]) => unknown> = {
    positional: (name: string, options: Options) => grammar.positionals.push({ ...options, name }),
    option: (name: string, options: Options) => grammar.options.push({ ...options, name }),
    example: (examples: string[][]) => grammar.examples.push(...examples.flat()),
    command: (modules: CommandModule | CommandModule[]) => grammar.subcommands.push(...[modules].flat().map(grammarOf)),
  };
  const parser: Argv = new Proxy({} as Argv, {
    get:
      (_, method) =>
      (...args: never[]) => {
        notes[method]?.(...args);
        return parser;
      },
  });
  if (typeof builder === 'function') builder(parser);
  return grammar;
}
