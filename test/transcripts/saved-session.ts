// A made-up session that has a backup, and the two ways in which one can be open.
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { recordRun } from '../../src/store/runs.ts';
import { identifySelf } from '../../src/system/process/identity.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { restoreSession } from '../../src/transcripts/restore.ts';
import { madeUpSession } from '../rig/transcripts.ts';

export async function savedSession(where = {}) {
  const session = madeUpSession(where);
  mkdirSync(session.cwd, { recursive: true });
  const rows = [session.talk.user('one'), '{"type":"of-the-future",  "x":1}\n', session.talk.reply('two')];
  session.append(...rows);
  const save = () => backUp(session.folder, session.path, { snapshot: 'manual' });
  const restore = (options) => restoreSession(session.folder, { cwd: session.cwd, ...options });
  await save();
  return { ...session, rows, text: rows.join(''), save, restore };
}

/** The first release saved the temporary file of an atomic write, if it looked in the moment before the rename. */
export async function saveTemporaryFile(session) {
  const name = 'subagents/agent-a.meta.json.tmp.67c885ed';
  session.writeSide(name, '{}');
  const mirror = new Mirror({
    folder: session.folder,
    source: { transcriptPath: session.path },
    extraSideFiles: [{ name, path: session.sidePath(name) }],
  });
  await mirror.save().finally(() => mirror.close());
  rmSync(session.sidePath(name));
}

/** A process that has ended, although its pid is in use again. */
export const deadProcess = () => ({ ...identifySelf(), startTime: 'an-earlier-start' });

export function openUnderUs({ id, cwd }, run = {}) {
  const dir = join(homedir(), `run-${id}`);
  return recordRun({ runId: id, dir, cwd, startedAt: '', sessionId: id, supervisor: identifySelf(), ...run });
}

function openInPlainClaude({ id }) {
  const dir = join(homedir(), '.claude/sessions');
  const { pid, startTime } = identifySelf();
  mkdirSync(dir, { recursive: true });
  writeFileSync(join(dir, `${pid}.json`), JSON.stringify({ pid, sessionId: id, procStart: startTime }));
}

export const WAYS_TO_BE_OPEN = [
  ['under claude-safe', openUnderUs],
  [
    'with its supervisor dead',
    (session) => openUnderUs(session, { supervisor: deadProcess(), claude: identifySelf() }),
  ],
  ['in plain Claude Code', openInPlainClaude],
];
