import { readFile, realpath } from 'node:fs/promises';
import { dirname } from 'node:path';
import { applyEdits, modify } from 'jsonc-parser';
import { ifExists } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { configFile } from '../system/fs/paths.ts';
import { decodeText } from '../system/text/decode.ts';
import type { Settings } from './schema.ts';

/** Sets these values in our own settings file, and leaves its other settings and its comments as they are. */
export async function saveSettings(values: Partial<Settings>): Promise<void> {
  // People link this file into a repository of dotfiles, and the link must survive.
  const path = (await ifExists(realpath(configFile()))) ?? configFile();
  let text = decodeText((await ifExists(readFile(path))) ?? Buffer.alloc(0)).trimEnd();
  for (const [key, value] of Object.entries(values).filter(([, each]) => each !== undefined))
    text = applyEdits(text, modify(text, [key], value, { formattingOptions: { insertSpaces: true, tabSize: 2 } }));
  await makePrivateDir(dirname(path));
  await writeDurably(path, `${text}\n`);
}
