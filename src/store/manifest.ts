import { existsSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod/mini';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { withLock } from '../system/fs/lock.ts';
import { projectRoot } from '../system/fs/repository.ts';
import { readStored, writeStored } from './format.ts';
import { bringBack, removeSecondHome, updateSecondManifest, wasDeletedByHand } from './second-home.ts';
import { lockDir, type SessionFolder } from './session-folder.ts';

const taskSchema = z.looseObject({
  taskId: z.string(),
  description: z.string(),
  /** A name inside the session's folder. */
  backupFile: z.string().check(z.regex(/^task-[^/]*\.md$/)),
  status: z.string(),
  tokensUsed: z.nullable(z.number()),
  backedUpAt: z.string(),
  /** How many final reports the file holds: none for unfinished work, several for a subagent that was continued. */
  reportCount: z.int(),
  /** The run of a workflow that this is, or with `workflowId` is an agent of. */
  runId: z.optional(z.string()),
  workflowId: z.optional(z.string()),
});

const manifestSchema = z.looseObject({
  sessionId: z.string(),
  createdAt: z.string(),
  /** When the session was last worked in. */
  activeAt: z.string(),
  /** The real working folder; Claude Code's name for it cannot be decoded. */
  cwd: z.optional(z.string()),
  /** The repository that `cwd` belongs to, if that is another folder. A worktree that was removed cannot be asked. */
  project: z.optional(z.string()),
  /** The session that a clear turned into this one. */
  clearedFrom: z.optional(z.string()),
  /** After a clear that the agent asked for, the same work goes on. */
  clearedByAgent: z.optional(z.boolean()),
  /** The sessions before and after a move to Claude Code's background. */
  movedFrom: z.optional(z.string()),
  movedTo: z.optional(z.string()),
  /** The user deleted the session with Claude Code's `purge`. Only a `restore` that names it brings it back. */
  purgedAt: z.optional(z.string()),
  compactionCount: z.int(),
  tasks: z.array(taskSchema),
});

export type Manifest = z.infer<typeof manifestSchema>;
export type ManifestTask = z.infer<typeof taskSchema>;

const GITIGNORE = `# Written by claude-safe: these hold whatever secrets the session saw.
/transcript/
/terminal/
/.locks/
`;

export function readManifest(folder: SessionFolder): Promise<Manifest | undefined> {
  return readStored(folder.manifest, manifestSchema);
}

/** Lets `change` edit the manifest under its lock. Makes the session's folder, or brings back one that has vanished. */
export async function updateManifest(
  folder: SessionFolder,
  change: (manifest: Manifest) => void | Promise<void> = () => {},
): Promise<Manifest> {
  if (wasDeletedByHand(folder)) await removeSecondHome(folder);
  await bringBack(folder);
  // Refuses a newer format before even a lock is written.
  await readManifest(folder);
  await makePrivateDir(folder.path);

  return withLock(lockDir(folder, 'manifest'), async () => {
    const gitignore = join(folder.path, '.gitignore');
    if (!existsSync(gitignore)) await writeDurably(gitignore, GITIGNORE);
    const stored = await readManifest(folder);
    const before = JSON.stringify(stored);
    const now = new Date().toISOString();
    const manifest = stored ?? {
      sessionId: folder.sessionId,
      createdAt: now,
      activeAt: now,
      compactionCount: 0,
      tasks: [],
    };
    await change(manifest);
    noteProject(manifest);
    if (JSON.stringify(manifest) === before) return manifest;
    await writeStored(folder.manifest, manifest);
    await updateSecondManifest(folder);
    return manifest;
  });
}

function noteProject(manifest: Manifest): void {
  if (!manifest.cwd || !existsSync(manifest.cwd)) return;
  const project = projectRoot(manifest.cwd);
  manifest.project = project === manifest.cwd ? undefined : project;
}
