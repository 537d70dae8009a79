// What we have learnt about each installed `claude`. It can all be learnt again, so a file that cannot be used is none.
import { readFileSync, realpathSync, statSync } from 'node:fs';
import { hasCode, isUnusableFolder } from '../../system/errors.ts';
import { makePrivateDir, writeDurably } from '../../system/fs/durable.ts';
import { isObject, parseJson } from '../../system/fs/json-file.ts';
import { stateDir } from '../../system/fs/paths.ts';
import { shortHash } from '../../system/text/hash.ts';

const FORMAT_VERSION = 1;

export function recallAbout(program: string, question: string): unknown {
  try {
    const stored = parseJson(readFileSync(fileFor(program, question), 'utf8'));
    return isObject(stored) && stored.formatVersion === FORMAT_VERSION ? stored.answer : undefined;
  } catch (error) {
    if (isUnusableFolder(error) || hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

export async function rememberAbout(program: string, question: string, answer: unknown): Promise<void> {
  if (recallAbout(program, question) === answer) return;
  try {
    await makePrivateDir(stateDir('programs'));
    await writeDurably(fileFor(program, question), JSON.stringify({ formatVersion: FORMAT_VERSION, answer }));
  } catch (error) {
    // An upgrade may have removed the program.
    if (!isUnusableFolder(error) && !hasCode(error, 'ENOENT')) throw error;
  }
}

function fileFor(program: string, question: string): string {
  return stateDir(
    'programs',
    `${shortHash([realpathSync(program), statSync(program).mtimeMs, question].join('\n'), 20)}.json`,
  );
}
