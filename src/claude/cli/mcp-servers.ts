import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { hasCode } from '../../system/errors.ts';
import { isObject, parseJson, readJsonFile } from '../../system/fs/json-file.ts';

/**
 * Under a shell prefix, old versions join an MCP server's command and arguments with spaces and no quoting. Only the
 * server's configuration can tell where the words were. `configs` are the values of `--mcp-config`.
 */
export async function findServerCommand(joined: string, configs: string[]): Promise<string[] | undefined> {
  for (const source of [...configs, ...configFiles()]) {
    const found = commandsIn(parseJson(source) ?? (await readIfValid(source))).find(
      (words) => words.join(' ') === joined,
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

function commandsIn(value: unknown): string[][] {
  if (!isObject(value)) return [];
  if (typeof value.command !== 'string') return Object.values(value).flatMap(commandsIn);
  return [
    [value.command, ...(Array.isArray(value.args) ? value.args : [])].map((word) => expandVariables(String(word))),
  ];
}

function expandVariables(word: string): string {
  return word.replace(
    /\$\{(\w+)(?::-([^}]*))?\}/g,
    (whole, name: string, fallback?: string) => process.env[name] ?? fallback ?? whole,
  );
}
