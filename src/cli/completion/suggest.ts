import { knownFlags, resumeTarget } from '../../claude/cli/arguments.ts';
import { splitArguments } from '../../settings/flags.ts';
import { hasCode } from '../../system/errors.ts';
import { oneLine } from '../../system/text/plain.ts';
import { COMMANDS, LISTED_COMMANDS } from '../commands/index.ts';
import { COMMON_OPTIONS } from '../common-options.ts';
import { launcherFlags } from '../help-text.ts';
import { writeOut } from '../output.ts';
import { type Grammar, grammarOf, type Parameter } from './grammar.ts';
import { commandIds, type Place, type Suggestion, sessionIds, stateIds } from './ids.ts';

/** Answers `--complete-words -- WORDS`. The scripts that read these lines stay in people's start-up files. */
export async function printSuggestions(words: string[]): Promise<void> {
  const suggestions = await suggest(words, process.cwd());
  writeOut(suggestions.map(({ word, meaning }) => `${oneLine(word)}\t${oneLine(meaning)}`).join('\n'));
}

/** What can stand in place of the last of `words`. Where there is nothing, the shell offers the names of files. */
export async function suggest(words: string[], cwd: string): Promise<Suggestion[]> {
  const current = words.at(-1) ?? '';
  const [, flag, value = ''] = /^(--[^=]+)=(.*)$/s.exec(current) ?? [];
  if (flag) {
    const values = await suggest([...words.slice(0, -1), flag, value], cwd);
    return values.map(({ word, meaning }) => ({ word: `${flag}=${word}`, meaning }));
  }
  try {
    const { flags, rest } = splitArguments(words.slice(0, -1));
    if (rest.includes('--')) return [];
    const place = { current, cwd, flags };
    const [name = '', ...args] = rest;
    const listing = Object.hasOwn(COMMANDS, name) ? COMMANDS[name] : undefined;
    const all = listing
      ? await forCommand(grammarOf((await listing.load()).command(flags)), args, place, name)
      : await forLaunch(rest, place);
    return all.filter(({ word }) => word.startsWith(current));
  } catch (error) {
    // The value of a flag such as --backup-dir is what is being typed.
    if (hasCode(error, 'USAGE')) return [];
    throw error;
  }
}

async function forLaunch(args: string[], place: Place): Promise<Suggestion[]> {
  if (place.current.startsWith('-'))
    return [
      ...launcherFlags().map(({ name, meaning }) => ({ word: name, meaning })),
      ...knownFlags().map((word) => ({ word, meaning: '' })),
    ];
  if (args.length === 0)
    return Object.entries(LISTED_COMMANDS).map(([word, { summary }]) => ({ word, meaning: summary }));
  return resumeTarget(args.slice(-1))?.value === '' ? sessionIds(place) : [];
}

async function forCommand(grammar: Grammar, args: string[], place: Place, topName: string): Promise<Suggestion[]> {
  const { subcommands, positionals } = grammar;
  const isFlag = place.current.startsWith('-');
  if (subcommands.length > 0) {
    const named = subcommands.find(({ name }) => name === args[0]);
    if (named) return forCommand(named, args.slice(1), place, topName);
    const usual = subcommands.find(({ isDefault }) => isDefault);
    const ofUsual =
      usual && (isFlag || place.current || args.length > 0) ? forCommand(usual, args, place, topName) : [];
    const names = subcommands.map(({ name, summary }) => ({ word: name, meaning: summary }));
    return [...(args.length === 0 ? names : []), ...(await ofUsual)];
  }
  const options = [...grammar.options, ...Object.entries(COMMON_OPTIONS).map(([name, each]) => ({ ...each, name }))];
  if (isFlag) return options.flatMap(flagsOf);
  const takingValue = (word = ''): Parameter | undefined =>
    options.find(({ name, type }) => word === `--${name}` && type !== 'boolean');
  const given = args.filter((word, at) => !word.startsWith('-') && !takingValue(args[at - 1])).length;
  const last = positionals.at(-1);
  const parameter = takingValue(args.at(-1)) ?? positionals[given] ?? (last?.array ? last : undefined);
  if (parameter?.choices) return parameter.choices.map((choice) => ({ word: String(choice), meaning: '' }));
  if (parameter?.name === 'session') return sessionIds(place);
  if (topName === 'files' && parameter?.name === 'id') return stateIds(place);
  return topName === 'tasks' && /^ids?$/.test(parameter?.name ?? '') ? commandIds(place) : [];
}

function flagsOf({ name, hidden, describe = '', default: usual }: Parameter): Suggestion[] {
  return hidden ? [] : [{ word: `--${usual === true ? 'no-' : ''}${name}`, meaning: describe }];
}
