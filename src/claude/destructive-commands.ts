// Tells whether a shell command can destroy files. It imports nothing, so that the module inside Claude Code can bundle
// it. A wrong "yes" costs one look at the worktree, so it errs on that side. It cannot see into scripts or aliases.

const DESTRUCTIVE_PROGRAM = /^(rm|mv|cp|unlink|shred|truncate|dd|rsync|rename|rimraf|trash|trash-put|patch|unzip)$/;
const DESTRUCTIVE_GIT_COMMAND =
  /^(reset|checkout|checkout-index|restore|clean|stash|switch|rebase|rm|mv|read-tree|apply|am|merge|pull|revert|cherry-pick|bisect|worktree|submodule|sparse-checkout|filter-branch|filter-repo)$/;
const READING_GIT_COMMAND = /^(stash|worktree|submodule|sparse-checkout) (list|show|status)$/;
const GIT_OPTION_WITH_VALUE = /^(-C|-c|--git-dir|--work-tree|--namespace|--config-env)$/;
/** These run a program that is named somewhere among their arguments. */
const RUNNER =
  /^(sudo|doas|env|command|builtin|exec|time|nice|nohup|timeout|flock|stdbuf|xargs|parallel|find|fd|npx|bunx|pnpm|yarn|busybox)$/;
const SHELL = /^(sh|bash|zsh|dash|ksh|eval)$/;
const INTERPRETER = /^(python[\d.]*|node|bun|deno|perl|ruby)$/;
const REMOVING_CALL = /\b(rmtree|unlink(Sync)?|rm(Sync|_rf?)?|remove|rename(Sync)?)\b/;
const BEFORE_PROGRAM = /^(if|then|elif|else|while|until|do|!|\{|\w+=.*)$/s;

const HERE_DOCUMENT = /<<-?[ \t]*['"\\]?(\w+)['"]?([^\n]*)\n([\s\S]*?)^\t*\1$/gm;
const TOKEN = /#[^\n]*|[;&|()`\n]|[<>]+[&|]?|(?:[^\s;&|()`<>'"\\]+|\\[\s\S]|'[^']*'|"(?:[^"\\]|\\[\s\S])*")+/g;
const QUOTED = /\\([\s\S])|'([^']*)'|"((?:[^"\\]|\\[\s\S])*)"/g;

export function canDestroyFiles(command: string): boolean {
  return placesAtRisk(command).length > 0;
}

/**
 * The folders and files that the destructive parts of a command work on, or none if it has no such part. A relative one
 * starts from the folder that the command runs in. Variables and globs are left as they were written.
 */
export function placesAtRisk(command: string): string[] {
  const places: string[] = [];
  let folder = '.';
  for (const words of simpleCommands(command)) {
    if (words[0] === 'cd' || words[0] === 'pushd') folder = inFolder(folder, words.at(-1) ?? '.');
    else places.push(...placesOf(words, command).map((place) => inFolder(folder, place)));
  }
  return [...new Set(places)];
}

function placesOf([path = '', ...args]: string[], wholeCommand: string): string[] {
  const program = path.slice(path.lastIndexOf('/') + 1);
  const operands = ['.', ...args.filter((word) => !/^[-<>]/.test(word))];
  if (program === 'git') return placesOfGit(args);
  if (DESTRUCTIVE_PROGRAM.test(program) || (program === 'find' && args.includes('-delete'))) return operands;
  // A redirection with no program is the usual way to empty a file.
  if (program === '>' || (program === ':' && args[0] === '>')) return operands;
  if (INTERPRETER.test(program)) return REMOVING_CALL.test(wholeCommand) ? ['.'] : [];
  if (SHELL.test(program)) {
    const documents = [...wholeCommand.matchAll(HERE_DOCUMENT)].map((match) => match[3] ?? '');
    return (program === 'eval' ? [args.join(' ')] : [...args, ...documents]).flatMap(placesAtRisk);
  }
  if (!RUNNER.test(program)) return [];
  return args.flatMap((word, index) =>
    RUNNER.test(word) && word !== 'find' ? [] : placesOf(args.slice(index), wholeCommand),
  );
}

function placesOfGit(args: string[]): string[] {
  let folder = '.';
  let index = 0;
  for (; args[index]?.startsWith('-'); index++) {
    if (args[index] === '-C') folder = inFolder(folder, args[index + 1] ?? '.');
    if (GIT_OPTION_WITH_VALUE.test(args[index] ?? '')) index++;
  }
  const [name = '', action = '', ...rest] = args.slice(index);
  if (name === 'worktree' && action === 'remove') return [folder, ...rest.map((word) => inFolder(folder, word))];
  const writesOldVersion = name === 'show' && rest.includes('>');
  return writesOldVersion || (DESTRUCTIVE_GIT_COMMAND.test(name) && !READING_GIT_COMMAND.test(`${name} ${action}`))
    ? [folder]
    : [];
}

/** The words of each program call, without their quotes, and starting at the program's name. */
function simpleCommands(command: string): string[][] {
  const commands: string[][] = [];
  let words: string[] = [];
  const script = command.replace(HERE_DOCUMENT, ' $2').replaceAll('\\\n', '');
  for (const token of [...(script.match(TOKEN) ?? []), ';']) {
    if (/^[#;&|()`\n]/.test(token)) {
      if (words.length > 0) commands.push(words);
      words = [];
      continue;
    }
    const word = token.replace(QUOTED, '$1$2$3');
    // Double quotes do not keep a substitution from running.
    const substitution = token.includes('"') ? /(?:\$\(|`)([\s\S]*)/.exec(word)?.[1] : undefined;
    if (substitution) commands.push(...simpleCommands(substitution));
    if (words.length > 0 || !BEFORE_PROGRAM.test(word)) words.push(word);
  }
  return commands;
}

function inFolder(folder: string, place: string): string {
  if (place === '.') return folder;
  return folder === '.' || /^[/~]/.test(place) ? place : `${folder}/${place}`;
}
