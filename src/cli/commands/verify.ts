import { findBackedUpSession } from '../../launch/find-session.ts';
import { verifyReports } from '../../reports/saved.ts';
import type { SavedSession } from '../../store/sessions.ts';
import { listSavedSessions } from '../../store/sessions.ts';
import { explain, hasCode } from '../../system/errors.ts';
import { count, formatBytes } from '../../system/text/format.ts';
import { printable } from '../../system/text/plain.ts';
import { verifyTranscript } from '../../transcripts/verify.ts';
import { verifySavedFiles } from '../../worktree/verify.ts';
import { defineCommand } from '../command.ts';
import { sessionArgument } from '../session-argument.ts';

type Verdict = { sessionId: string; ok: boolean; files: number; bytes: number; problems: string[] };

export const command = defineCommand({
  usage: 'verify [session]',
  examples: [['$0 verify --all', 'Check every backup']],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('all', { type: 'boolean', describe: 'Every session of every project' }),
  async run({ session, all }, context) {
    const sessions = all
      ? await listSavedSessions((await context.settings()).backupDir)
      : (await findBackedUpSession(session, context)).savedWithMoves;
    const verdicts: Verdict[] = [];
    for (const each of sessions) verdicts.push(await verify(each));
    return verdicts;
  },
  show(verdicts, style) {
    const lines = verdicts.flatMap(({ sessionId, ok, files, bytes, problems }) => [
      `${sessionId}  ${ok ? style.green('ok') : style.red('damaged')}  (${count(files, 'file')}, ${formatBytes(bytes)})`,
      ...problems.map((problem) => `  ${printable(problem)}`),
    ]);
    const cure = 'Where the original is still there, "claude-safe backup SESSION" repairs the backup.';
    return verdicts.length === 0 ? 'There is no backup yet.' : [...lines, verdicts.some(({ ok }) => !ok) && cure];
  },
  exitCode: (verdicts) => (verdicts.every(({ ok }) => ok) ? 0 : 1),
});

async function verify({ folder }: SavedSession): Promise<Verdict> {
  const { sessionId } = folder;
  try {
    const [transcript, reports] = [await verifyTranscript(folder), await verifyReports(folder)];
    const saved = await verifySavedFiles(folder);
    const problems = [...transcript.problems, ...reports.problems, ...saved.problems];
    return {
      sessionId,
      ok: problems.length === 0,
      files: transcript.files + reports.files + saved.files,
      bytes: transcript.bytes + saved.bytes,
      problems,
    };
  } catch (error) {
    if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
    return { sessionId, ok: false, files: 0, bytes: 0, problems: [explain(error)] };
  }
}
