// Small made-up transcripts, in the shape that Claude Code writes.
import { randomUUID } from 'node:crypto';
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { sessionFolder } from '../../src/store/session-folder.ts';

export const toLine = (record) => `${JSON.stringify(record)}\n`;

export const withFields = (line, fields) => toLine({ ...JSON.parse(line), ...fields });

/** Each method returns the next line of one chain of records. */
export function conversation(shared = {}) {
  let parentUuid = null;
  let clock = Date.parse('2026-01-01T00:00:00Z');
  const next = (fields) => {
    clock += 1000;
    const record = {
      parentUuid,
      isSidechain: false,
      ...shared,
      uuid: randomUUID(),
      timestamp: new Date(clock).toISOString(),
      ...fields,
    };
    parentUuid = record.uuid;
    return toLine(record);
  };
  const assistant = (content, stop_reason, extra) =>
    next({ type: 'assistant', message: { id: randomUUID(), role: 'assistant', content, stop_reason }, ...extra });
  return {
    user: (content, extra) => next({ type: 'user', message: { role: 'user', content }, ...extra }),
    reply: (text, extra) => assistant([{ type: 'text', text }], 'end_turn', extra),
    call: (id, name, input, extra) => assistant([{ type: 'tool_use', id, name, input }], 'tool_use', extra),
    result: (id, content, toolUseResult = {}) =>
      next({
        type: 'user',
        message: { role: 'user', content: [{ type: 'tool_result', tool_use_id: id, content }] },
        toolUseResult,
      }),
    boundary: (extra) => next({ type: 'system', subtype: 'compact_boundary', parentUuid: null, ...extra }),
  };
}

/** A session in `home`, with the place of its transcript and of its backup. */
export function madeUpSession({ home = homedir(), cwd = home, id = randomUUID() } = {}) {
  const path = join(home, '.claude/projects', cwd.replace(/[^a-zA-Z0-9]/g, '-'), `${id}.jsonl`);
  mkdirSync(dirname(path), { recursive: true });
  return {
    id,
    path,
    cwd,
    talk: conversation({ sessionId: id, cwd }),
    folder: sessionFolder(join(home, '.claude/task-backups'), id),
    append: (...lines) => appendFileSync(path, lines.join('')),
    sidePath: (name) => join(path.replace(/\.jsonl$/, ''), name),
    writeSide(name, text) {
      mkdirSync(dirname(this.sidePath(name)), { recursive: true });
      writeFileSync(this.sidePath(name), text);
    },
  };
}
