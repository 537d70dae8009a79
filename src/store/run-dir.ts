import { mkdtempSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { PRIVATE_FILE } from '../system/fs/durable.ts';

const PREFIX = 'claude-safe-';
/** macOS allows 104 bytes for a socket's path. */
const SOCKET_PATH_LIMIT = 100;

/** The variable through which hooks, the shell prefix and the MCP server find their run. */
export const RUN_DIR_VARIABLE = 'CLAUDE_SAFE_RUN_DIR';

/** A folder that only its owner can enter, for one run's socket and short-lived files. */
export function createRunDir(): string {
  const fits = Buffer.byteLength(socketPath(join(tmpdir(), `${PREFIX}XXXXXX`))) < SOCKET_PATH_LIMIT;
  return mkdtempSync(join(fits ? tmpdir() : '/tmp', PREFIX));
}

export function removeRunDir(dir: string): void {
  if (basename(dir).startsWith(PREFIX)) rmSync(dir, { recursive: true, force: true });
}

export function runIdOf(dir: string): string {
  return basename(dir).slice(PREFIX.length);
}

export function socketPath(dir: string): string {
  return join(dir, 'socket');
}

/** Renamed into place, because the shell prefix may read it at any moment. */
export function publishSessionId(runDir: string, sessionId: string): void {
  const path = join(runDir, 'session-id');
  writeFileSync(`${path}.new`, `${sessionId}\n`, { mode: PRIVATE_FILE });
  renameSync(`${path}.new`, path);
}

/** Exists while a background command is about to start, so that the shell prefix need not ask about any other. */
export function expectingFile(dir: string): string {
  return join(dir, 'expecting');
}
