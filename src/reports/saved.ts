import { hash } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { type ManifestTask, readManifest, updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { workUpTo } from '../store/work.ts';
import { ifExists } from '../system/errors.ts';
import { writeDurably } from '../system/fs/durable.ts';
import { forEachFew } from '../system/parallel.ts';
import { type Report, renderReport, reportFileName } from './report.ts';

/** The manifest's lock is given up after this many reports, so that a checkpoint need not wait for thousands. */
const PER_LOCK = 200;
const AT_ONCE = 4;
const CHECKSUM_START = '\n<!-- sha256 of the above: ';

export type SavedReport = ManifestTask & { path: string };

/** Writes the reports that changed, then the manifest, so that it never names a file that is not there. */
export async function saveReports(folder: SessionFolder, reports: Report[]): Promise<void> {
  for (let start = 0; start < reports.length; start += PER_LOCK)
    await updateManifest(folder, async ({ tasks }) => {
      const saved = new Map(tasks.map((task) => [task.taskId, task]));
      const batch = reports.slice(start, start + PER_LOCK);
      const written = new Map<Report, ManifestTask | undefined>();
      await forEachFew(batch, AT_ONCE, async (report) => {
        written.set(report, await writeReport(folder, report, saved.get(report.taskId)));
      });
      for (const entry of batch.flatMap((report) => written.get(report) ?? [])) {
        const known = saved.get(entry.taskId);
        if (known) Object.assign(known, entry);
        else tasks.push(entry);
      }
    });
}

/** Returns the manifest's new entry, or undefined if the file stays as it is. */
async function writeReport(
  folder: SessionFolder,
  report: Report,
  saved: ManifestTask | undefined,
): Promise<ManifestTask | undefined> {
  const backupFile = saved?.backupFile ?? reportFileName(report);
  const path = join(folder.path, backupFile);
  const onDisk = await ifExists(readFile(path, 'utf8'));
  if (saved && onDisk !== undefined && isPoorer(report, saved)) return undefined;
  const text = withChecksum(renderReport(report).toWellFormed());
  if (saved?.status === report.status && onDisk === text) return undefined;
  await writeDurably(path, text);
  const { taskId, description, status, tokens, reports, runId, workflowId } = report;
  const backedUpAt = new Date().toISOString();
  return {
    taskId,
    description,
    backupFile,
    status,
    tokensUsed: tokens ?? null,
    backedUpAt,
    reportCount: reports.length,
    runId,
    workflowId,
  };
}

/** The hash stands in the file and not in the manifest, since no crash-proof step can replace two files. */
function withChecksum(text: string): string {
  return `${text}${CHECKSUM_START}${hash('sha256', text, 'hex')} -->\n`;
}

/** A damaged transcript can yield fewer reports than the saved file has, and must then not replace it. */
function isPoorer(report: Report, saved: ManifestTask): boolean {
  return report.reports.length < saved.reportCount;
}

/** The reports of a session and of those that led to it, oldest first. A confined agent gets only its own work's. */
export async function listSavedReports(
  folder: SessionFolder,
  { isConfined = false }: { isConfined?: boolean } = {},
): Promise<SavedReport[]> {
  const byId = new Map<string, SavedReport>();
  for (const each of (await workUpTo(folder, isConfined ? 'work' : 'all')).parts) {
    for (const task of (await readManifest(each))?.tasks ?? []) {
      if (task.reportCount >= (byId.get(task.taskId)?.reportCount ?? 0))
        byId.set(task.taskId, { ...task, path: join(each.path, task.backupFile) });
    }
  }
  return [...byId.values()];
}

export async function verifyReports(folder: SessionFolder): Promise<{ files: number; problems: string[] }> {
  const tasks = (await readManifest(folder))?.tasks ?? [];
  const problems: string[] = [];
  for (const { backupFile } of tasks) {
    const path = join(folder.path, backupFile);
    const text = await ifExists(readFile(path, 'utf8'));
    if (text === undefined) problems.push(`${path} is missing.`);
    else if (withChecksum(text.slice(0, text.lastIndexOf(CHECKSUM_START))) !== text)
      problems.push(`${path} does not match its saved hash.`);
  }
  return { files: tasks.length, problems };
}
