import { existsSync, readFileSync, realpathSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { ifExistsSync } from '../../system/errors.ts';
import { type Cache, cacheFile } from '../../system/fs/cache.ts';
import { statIfExists } from '../../system/fs/stamp.ts';
import { quickHash } from '../../system/text/hash.ts';
import { versionHas } from '../versions.ts';

/** The oldest version takes a second to answer anything, and a loaded machine several. */
const ASKING_MS = 15_000;

/** Behind a version manager's shim it is asked for once in each folder, since those choose by folder. */
export async function versionOf({ file, env }: Command): Promise<string | undefined> {
  const known = installedVersion(file) ?? knownVersion(file).read();
  if (known !== undefined) return known || undefined;
  const version = await askVersion({ file, env });
  await rememberVersion(file, version ?? '');
  return version;
}

export async function askVersion(command: Command): Promise<string | undefined> {
  return /(\d+\.\d+\.\d+)\S* \(Claude Code\)/.exec(await outputOf(command, ['--version']))?.[1];
}

export async function rememberVersion(program: string, version: string): Promise<void> {
  if (existsSync(program) && !installedVersion(program)) knownVersion(program).write(version);
}

/** Whether to rely on the in-process module. What happened last time with this very program outranks its version. */
export function expectsModule(program: string, version: string | undefined): boolean {
  return versionHas(version, 'moduleToolEvents') && knownAbout(program, `module of ${version}`).read() !== false;
}

export async function rememberModule(program: string, version: string | undefined, didLoad: boolean): Promise<void> {
  if (versionHas(version, 'moduleToolEvents')) knownAbout(program, `module of ${version}`).write(didLoad);
}

/** False if our hooks stayed silent the last time that this program was to load them by itself in this folder. */
export function expectsSkillsEntry(program: string): boolean {
  return knownAbout(program, `skills entry in ${process.cwd()}`).read() !== false;
}

export function rememberSkillsEntry(program: string, didLoad: boolean): void {
  knownAbout(program, `skills entry in ${process.cwd()}`).write(didLoad);
}

/** Lets Claude Code say whether these words name a command of its own: then they get other help than a prompt would. */
export async function namesCommand(command: Command, version: string | undefined, words: string[]): Promise<boolean> {
  const cache = knownAbout<boolean>(command.file, `command of ${version} ${JSON.stringify(words)}`);
  const known = cache.read();
  if (known !== undefined) return known;
  const help = await outputOf(command, [...words, '--help']);
  const isCommand = help.trim() !== '' && !/^Usage: \S+ \[options\].*\[prompt\]/m.test(help);
  if (help) cache.write(isCommand);
  return isCommand;
}

type Command = { file: string; env: NodeJS.ProcessEnv };

async function outputOf({ file, env }: Command, args: string[]): Promise<string> {
  const { runProgram } = await import('../../system/process/run-program.ts');
  const { stdout, stderr } = await runProgram(file, args, { cwd: process.cwd(), env, timeoutMs: ASKING_MS });
  return stdout + stderr;
}

function knownVersion(program: string): Cache<string> {
  return knownAbout(program, `version in ${process.cwd()}`);
}

/** One answer that we have learnt about an installed `claude`. It is forgotten when the program changes. */
function knownAbout<T>(program: string, question: string): Cache<T> {
  const identity = [ifExistsSync(() => realpathSync(program)), statIfExists(program)?.mtimeMs];
  return cacheFile(`program-${quickHash([...identity, question].join('\n'))}`, 1);
}

/** Reads the version from where the installers put it. Running `claude --version` would cost up to a second. */
export function installedVersion(program: string): string | undefined {
  const real = realpathSync(program);
  const inPath = /\/(?:claude\/versions|claude-code(?:@\w+)?)\/(\d+\.\d+\.\d+)(?:\/|$)/.exec(real)?.[1];
  return inPath ?? packageVersion(dirname(real)) ?? packageVersion(dirname(dirname(real)));
}

function packageVersion(dir: string): string | undefined {
  if (!basename(dir).startsWith('claude-code')) return undefined;
  const manifest = ifExistsSync(() => readFileSync(join(dir, 'package.json'), 'utf8')) ?? '';
  return /"version":\s*"(\d+\.\d+\.\d+)/.exec(manifest)?.[1];
}
