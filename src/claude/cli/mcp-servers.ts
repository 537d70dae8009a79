import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { isObject, parseJson, readJsonFile } from '../../system/fs/json-file.ts';

type Server = { words: string[]; env: Record<string, string> };

/**
 * The configuration of the server that Claude Code gave a shell prefix as `command`. Old versions join its words with
 * spaces and no quoting, so only that can tell where they were. `configs` are the values of `--mcp-config`.
 */
export async function findServer(command: string, configs: string[]): Promise<Server | undefined> {
  const unquoted = (text: string): string => text.replace(/['"\\]/g, '');
  for (const source of [...configs, ...configFiles()]) {
    const found = serversIn(parseJson(source) ?? (await readIfValid(source))).find(
      ({ words }) => unquoted(words.join(' ')) === unquoted(command),
    );
    if (found) return found;
  }
  return undefined;
}

function configFiles(): string[] {
  const { CLAUDE_CONFIG_DIR, CLAUDE_PLUGIN_ROOT: plugin } = process.env;
  const files = plugin ? [join(plugin, '.mcp.json'), join(plugin, '.claude-plugin/plugin.json')] : [];
  for (let dir = process.cwd(); dir !== dirname(dir); dir = dirname(dir)) files.push(join(dir, '.mcp.json'));
  // The user's own file comes before any project's, which therefore cannot re-split one of the user's commands.
  return [join(CLAUDE_CONFIG_DIR || homedir(), '.claude.json'), ...files];
}

async function readIfValid(path: string): Promise<unknown> {
  try {
    return await readJsonFile(path);
  } catch (error) {
    if (hasCode(error, 'BAD_JSON')) return undefined;
    throw error;
  }
}

function serversIn(value: unknown): Server[] {
  if (!isObject(value)) return [];
  if (typeof value.command !== 'string') return Object.values(value).flatMap(serversIn);
  const words = [value.command, ...(Array.isArray(value.args) ? value.args : [])].map((word) =>
    expandVariables(String(word)),
  );
  const env = Object.entries(isObject(value.env) ? value.env : {}).map(([name, text]) => [
    name,
    expandVariables(String(text)),
  ]);
  return [{ words, env: Object.fromEntries(env) }];
}

function expandVariables(word: string): string {
  return word.replace(
    /\$\{(\w+)(?::-([^}]*))?\}/g,
    (whole, name: string, fallback?: string) => process.env[name] ?? fallback ?? whole,
  );
}
