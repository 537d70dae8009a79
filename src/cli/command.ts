import type { ArgumentsCamelCase, Argv, CommandModule } from 'yargs';
import { loadSettings } from '../settings/load.ts';
import type { Settings } from '../settings/schema.ts';
import { colours } from './colours.ts';
import { type Style, writeOut } from './output.ts';

export type CommandContext = {
  /** Loaded on first use, so that a broken settings file stops only the commands that need it. */
  settings(): Promise<Settings>;
  flags: Partial<Settings>;
  cwd: string;
  json: boolean;
};

type Examples = [commandLine: string, meaning: string][];

/** A line that is empty or false is left out. For a blank line, start the next one with a newline. */
export type Lines = (string | false | null | undefined)[];

export type CommandSpec<Args, Result> = {
  /** As yargs reads it: `snapshots [session]`. */
  usage: string | string[];
  /** For a command below another. The others have theirs in commands/index.ts. */
  summary?: string;
  examples: Examples;
  options?(parser: Argv): Argv<Args>;
  /** Returns the data that `--json` prints. */
  run(args: ArgumentsCamelCase<Args>, context: CommandContext): Promise<Result>;
  /** The same for people. Pass outside text through `printable` or `oneLine`; `table` does so itself. */
  show(result: Result, style: Style): string | Lines;
  exitCode?(result: Result): number;
};

/** Takes the launcher's flags, such as `--backup-dir`, which are read before the command is. */
export type Command = (flags: Partial<Settings>) => CommandModule;

/** yargs would put each meaning beside its command line, and break the line in two to make room. */
function layOut(examples: Examples): [string][] {
  return examples.map(([commandLine, meaning]) => [meaning ? `# ${meaning}\n${commandLine}` : commandLine]);
}

export function defineCommand<Args, Result>(spec: CommandSpec<Args, Result>): Command {
  return (flags) => ({
    command: spec.usage,
    describe: spec.summary,
    builder: (parser) => (spec.options?.(parser) ?? parser).example(layOut(spec.examples)) as Argv,
    async handler(args) {
      let settings: Promise<Settings> | undefined;
      const json = args.json === true;
      const context = { settings: () => (settings ??= loadSettings(flags)), flags, cwd: process.cwd(), json };
      const result = await spec.run(args as ArgumentsCamelCase<Args>, context);
      const shown = json ? JSON.stringify(result, null, 2) : spec.show(result, colours());
      writeOut(typeof shown === 'string' ? shown : shown.filter(Boolean).join('\n'));
      process.exitCode = spec.exitCode?.(result) ?? 0;
    },
  });
}

/** A command that only holds others, such as `tasks`. */
export function defineGroup(name: string, subcommands: Command[], examples: Examples): Command {
  return (flags) => ({
    command: name,
    builder: (parser) => parser.command(subcommands.map((subcommand) => subcommand(flags))).example(layOut(examples)),
    handler() {},
  });
}
