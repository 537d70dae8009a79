import { readFile } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { findTranscript } from '../../claude/transcript/files.ts';
import { findSession } from '../../launch/find-session.ts';
import { recoverReports } from '../../reports/recover.ts';
import { renderReport, reportFileName } from '../../reports/report.ts';
import { readManifest } from '../../store/manifest.ts';
import type { SessionFolder } from '../../store/session-folder.ts';
import { ifExists } from '../../system/errors.ts';
import { makePrivateDir, writeDurably } from '../../system/fs/durable.ts';
import { abbreviateHome, expandHome } from '../../system/fs/paths.ts';
import { count, formatBytes, formatNumber } from '../../system/text/format.ts';
import { oneLine } from '../../system/text/plain.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import { sessionArgument } from '../session-argument.ts';
import { table } from '../table.ts';

type Recovered = {
  taskId: string;
  description: string;
  status: string;
  tokensUsed: number | null;
  backupFile: string;
  path: string | null;
  text: string;
};

export const command = defineCommand({
  usage: ['reports [session]', 'recover-tasks'],
  examples: [['$0 reports 3f2a --out ./reports', 'Write each report to a file']],
  options: (parser) =>
    parser.positional('session', sessionArgument).option('out', textOption('Write the reports to this folder')),
  async run({ session, out }, context) {
    const found = await findSession(session, context);
    const earlier = found.savedWithMoves.filter(({ folder }) => folder.sessionId !== found.id).reverse();
    const byId = new Map<string, Recovered>();
    for (const { folder } of [...earlier, found])
      for (const report of await gather(folder, (await findTranscript(folder.sessionId))?.path))
        if (byId.get(report.taskId)?.status !== 'completed') byId.set(report.taskId, report);
    const reports = [...byId.values()];
    if (out) for (const report of reports) report.path = await writeBeside(resolve(expandHome(out)), report);
    return reports.map(({ text, ...report }) => ({ ...report, bytes: Buffer.byteLength(text) }));
  },
  show(reports, style) {
    if (reports.length === 0) return 'This session has no subagent.';
    const dirs = new Set(reports.map(({ path }) => path && join(path, '..')));
    const [dir] = dirs.size === 1 ? dirs : [];
    const rows = table(
      reports,
      [
        { title: 'ID', cell: ({ taskId }) => taskId },
        {
          title: 'STATUS',
          cell: ({ status }) => status,
          paint: (text, { status }) => (status === 'completed' ? text : style.yellow(text)),
        },
        {
          title: 'TOKENS',
          cell: ({ tokensUsed }) => (tokensUsed === null ? '' : formatNumber(tokensUsed)),
          alignRight: true,
        },
        { title: 'SIZE', cell: ({ bytes }) => formatBytes(bytes), alignRight: true },
        { title: 'DESCRIPTION', cell: ({ description }) => description, shrinks: true },
      ],
      style,
    );
    return `${rows}\n\n${count(reports.length, 'report')}${dir ? ` in ${oneLine(abbreviateHome(dir))}.` : '.'}`;
  },
});

/** What the transcripts yield today, except where the file that was saved at the time has as much. */
async function gather(folder: SessionFolder, transcriptPath: string | undefined): Promise<Recovered[]> {
  const found = await recoverReports(folder, transcriptPath);
  const byId = new Map<string, Recovered>();
  for (const report of found) {
    const { taskId, description, status, tokens = null } = report;
    byId.set(taskId, {
      taskId,
      description,
      status,
      tokensUsed: tokens,
      backupFile: reportFileName(report),
      path: null,
      text: renderReport(report),
    });
  }
  for (const { taskId, description, status, tokensUsed, backupFile, reportCount } of (await readManifest(folder))
    ?.tasks ?? []) {
    const path = join(folder.path, backupFile);
    const text = await ifExists(readFile(path, 'utf8'));
    const rival = found.find((report) => report.taskId === taskId);
    const isAsGood =
      !rival || reportCount > rival.reports.length || (reportCount === rival.reports.length && status === rival.status);
    if (text !== undefined && isAsGood)
      byId.set(taskId, { taskId, description, status, tokensUsed, backupFile, path, text });
  }
  return [...byId.values()];
}

/** A file of that name with other content may be the user's edited copy, so it stays. */
async function writeBeside(dir: string, { backupFile, text }: Recovered): Promise<string> {
  await makePrivateDir(dir);
  for (let number = 1; ; number++) {
    const path = join(dir, number === 1 ? backupFile : backupFile.replace(/\.md$/, `.${number}.md`));
    const existing = await ifExists(readFile(path, 'utf8'));
    if (existing === undefined) await writeDurably(path, text);
    if (existing === undefined || existing === text.toWellFormed()) return path;
  }
}
