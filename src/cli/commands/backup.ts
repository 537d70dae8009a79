import { stat } from 'node:fs/promises';
import { memoryDirFor } from '../../claude/project.ts';
import { listTranscripts } from '../../claude/transcript/files.ts';
import { findWrittenSession } from '../../launch/find-session.ts';
import { replicatedAmong } from '../../replica/other-copy.ts';
import { describeOldText } from '../../replica/wording.ts';
import { recoverReports } from '../../reports/recover.ts';
import { saveReports } from '../../reports/saved.ts';
import { otherCopiesOfText } from '../../retention/other-copies.ts';
import type { Settings } from '../../settings/schema.ts';
import { ensureBackupDir } from '../../store/backup-dir.ts';
import { rememberBackupDir } from '../../store/known-dirs.ts';
import { readManifest } from '../../store/manifest.ts';
import { updateSecondHome } from '../../store/second-home.ts';
import { type SessionFolder, sessionFolder } from '../../store/session-folder.ts';
import { folderFor } from '../../store/sessions.ts';
import { explain, ifExists, SafeError, usageError } from '../../system/errors.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { totalBytes } from '../../system/fs/tree.ts';
import { count, formatBytes } from '../../system/text/format.ts';
import { printable } from '../../system/text/plain.ts';
import { progressBar } from '../../system/text/progress.ts';
import { acceptEdit } from '../../transcripts/accept.ts';
import { backUp } from '../../transcripts/backup.ts';
import { restoreOrAccept } from '../../transcripts/health.ts';
import { saveMemory } from '../../worktree/memory.ts';
import { mendSavedFiles } from '../../worktree/verify.ts';
import { defineCommand } from '../command.ts';
import { sessionArgument } from '../session-argument.ts';

type Outcome = {
  sessionId: string;
  folder: string;
  snapshot: string | null;
  bytes: number;
  reports: number;
  damage: string | null;
  error: string | null;
  /** With --accept: the copies that went, and the other places that may still hold the old text. */
  accepted?: { dropped: string[]; mayStillHold: string[]; isInReplica: boolean };
};

export const command = defineCommand({
  usage: 'backup [session]',
  examples: [
    ['$0 backup --all', 'Protect every session that Claude Code has'],
    ['$0 backup 3f2a --accept', 'After masking a secret in its transcript'],
  ],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('all', { type: 'boolean', describe: 'Every session of every project' })
      .option('accept', { type: 'boolean', describe: 'You edited the transcript on purpose: drop our older copies' }),
  async run({ session, all, accept }, context) {
    if (accept && !session)
      throw usageError('--accept drops copies, so it needs the id of a session.', '"claude-safe sessions" lists them.');
    if (session && all) throw usageError('--all cannot be used with a session.', 'Give one or the other.');
    const settings = await context.settings();
    ensureBackupDir(settings.backupDir);
    const folderOf = async (id: string): Promise<SessionFolder> =>
      context.flags.backupDir ? sessionFolder(settings.backupDir, id) : folderFor(settings.backupDir, id);
    if (all) return backUpAll(folderOf, settings);
    const { id, transcriptPath, saved } = await findWrittenSession(session, context, { isExact: accept });
    if (transcriptPath && accept) {
      const folders = saved.map(({ folder }) => folder);
      const dropped: string[] = [];
      for (const folder of folders) dropped.push(...(await acceptEdit(folder, transcriptPath)));
      const outcome = await backUpOne(await folderOf(id), transcriptPath, settings);
      const isInReplica = (await replicatedAmong(folders, settings)).length > 0;
      return [{ ...outcome, accepted: { dropped, isInReplica, mayStillHold: otherCopiesOfText(id, folders) } }];
    }
    if (transcriptPath) return [await backUpOne(await folderOf(id), transcriptPath, settings)];
    throw new SafeError('NO_TRANSCRIPT', `Claude Code has no transcript of session ${id}.`, {
      hint: `If it was lost: claude-safe restore ${id}`,
    });
  },
  show(outcomes, style) {
    const done = outcomes.filter(({ error }) => !error);
    const sum = (field: 'bytes' | 'reports'): number => done.reduce((total, outcome) => total + outcome[field], 0);
    const where = done.length === 1 ? ` to ${printable(abbreviateHome(done[0]?.folder ?? ''))}` : '';
    return [
      `Backed up ${count(done.length, 'session')} (${formatBytes(sum('bytes'))}, ${count(sum('reports'), 'report')})${where}.`,
      ...outcomes.flatMap(({ sessionId, damage, error, accepted }) => {
        if (accepted)
          return [
            `Dropped ${count(accepted.dropped.length, 'older copy', 'older copies')}. These may still hold the old text:`,
            ...accepted.mayStillHold.map((path) => `  ${printable(abbreviateHome(path))}`),
            ...(accepted.isInReplica ? [describeOldText([sessionId])] : []),
          ];
        if (error) return style.red(`${sessionId} was not backed up. ${printable(error)}`);
        return damage
          ? style.yellow(
              `${sessionId} was ${damage} since its last backup, which is kept. To put it back: ${restoreOrAccept(sessionId)}`,
            )
          : [];
      }),
    ].join('\n');
  },
  exitCode: (outcomes) => (outcomes.some(({ error }) => error) ? 1 : 0),
});

async function backUpAll(folderOf: (id: string) => Promise<SessionFolder>, settings: Settings): Promise<Outcome[]> {
  // A session that moved can have left a folder in its former project; its latest place comes first.
  const latest = new Map((await listTranscripts()).toReversed().map((file) => [file.sessionId, file]));
  const files = await Promise.all(
    [...latest.values()].map(async (file) => ({ ...file, bytes: (await ifExists(stat(file.path)))?.size ?? 0 })),
  );
  const progress = progressBar('[{bar}] {done}/{sessions}  {percentage}%');
  progress.start(totalBytes(files), 0, { done: 0, sessions: files.length });
  const outcomes: Outcome[] = [];
  const savedMemory = new Set<string>();
  // The latest session comes first, since it is the last of its project to be pruned.
  for (const { sessionId, path, bytes } of files.toReversed()) {
    const folder = await folderOf(sessionId);
    const failed = (error: unknown): Outcome => ({
      sessionId,
      folder: folder.path,
      snapshot: null,
      bytes: 0,
      reports: 0,
      damage: null,
      error: explain(error),
    });
    outcomes.push(await backUpOne(folder, path, settings, savedMemory).catch(failed));
    progress.increment(bytes, { done: outcomes.length });
    if (process.stderr.isTTY) progress.render();
  }
  progress.stop();
  return outcomes.reverse();
}

/** `savedMemory` has the memory folders that this command has saved already, which one session holds for all. */
async function backUpOne(
  folder: SessionFolder,
  path: string,
  { enabled }: Settings,
  savedMemory = new Set<string>(),
): Promise<Outcome> {
  const { snapshot, damage } = await backUp(folder, path, { snapshot: 'manual' });
  await rememberBackupDir(folder.backupDir);
  const reports = enabled ? await recoverReports(folder, undefined) : [];
  await saveReports(folder, reports);
  await mendSavedFiles(folder);
  const cwd = (await readManifest(folder))?.cwd;
  if (cwd && !savedMemory.has(memoryDirFor(cwd))) {
    await saveMemory(folder, cwd);
    savedMemory.add(memoryDirFor(cwd));
  }
  await updateSecondHome(folder);
  return {
    sessionId: folder.sessionId,
    folder: folder.path,
    snapshot: snapshot?.id ?? null,
    bytes: snapshot?.bytes ?? 0,
    reports: reports.length,
    damage: damage?.kind ?? null,
    error: null,
  };
}
