import { resolve } from 'node:path';
import { CONTEXT_LIMIT } from '../../claude/hooks/config.ts';
import { joinFiles } from '../../claude/transcript/join.ts';
import type { Fault } from '../../claude/transcript/repair.ts';
import { findFaults, measureReach } from '../../claude/transcript/repair.ts';
import { briefOf } from '../../handoff/saved-brief.ts';
import { resumeCommandOf } from '../../keep-going/resume-command.ts';
import {
  describeLabel,
  findWrittenSession,
  labelOf,
  type SessionLabel,
  sessionToChange,
  sessionToRestore,
} from '../../launch/find-session.ts';
import { readManifest } from '../../store/manifest.ts';
import { findSavedSession, folderFor } from '../../store/sessions.ts';
import { abbreviateHome, expandHome, realPathOf } from '../../system/fs/paths.ts';
import { count, formatBytes } from '../../system/text/format.ts';
import { printable } from '../../system/text/plain.ts';
import { commandToMove } from '../../transcripts/relocate.ts';
import type { RestoreResult } from '../../transcripts/restore.ts';
import { restoreSession } from '../../transcripts/restore.ts';
import { verifyTranscript } from '../../transcripts/verify.ts';
import { adoptSavedFiles } from '../../worktree/adopt.ts';
import { reviewLosses } from '../../worktree/losses.ts';
import { restoreMemory } from '../../worktree/memory.ts';
import { commandToUndo, describeLoss } from '../../worktree/wording.ts';
import type { CommandContext, Lines } from '../command.ts';
import type { Style } from '../output.ts';

const FAULTS_SHOWN = 10;
const LOSSES_SHOWN = 3;

type Request = {
  session?: string;
  snapshot?: string;
  to?: string;
  repair?: boolean;
  fromBrief?: boolean;
  moveTo?: string;
};

export type Restored = RestoreResult &
  SessionLabel & {
    inPlace: boolean;
    resumeCommand: string;
    repairAsked: boolean;
    faults: Fault[];
    reach: { reachable: number; messages: number } | null;
    backupProblems: string[];
    /** What was done about the project's memory, in words. */
    memory: string[];
    /** Uncommitted changes that are still lost, each with the command that brings them back. */
    lostChanges: { command: string; paths: string[]; restore: string }[];
  };

export async function restoreOne(
  { session, snapshot, to, repair, fromBrief, moveTo }: Request,
  context: CommandContext,
): Promise<Restored> {
  // A snapshot's id comes from `snapshots`, so there the session is the same as that command's.
  const wanted =
    session ??
    (snapshot === undefined ? await sessionToRestore(context, { onlyContinued: repair || fromBrief }) : undefined);
  // Refuses a session of another worktree that was not named.
  await sessionToChange(wanted, context);
  const { id, folder: found, saved } = await findWrittenSession(wanted, context, { isExact: snapshot !== undefined });
  const { backupDir } = await context.settings();
  const isOurs =
    !session?.includes('/') || (await findSavedSession(backupDir, id)).some((each) => each.folder.path === found.path);
  const [folder, from] = isOurs ? [found] : [await folderFor(backupDir, id), found];
  const earlierFolders = saved
    .slice(1)
    .flatMap((each) => (each.manifest ? each.folder : []))
    .reverse();
  const result = await restoreSession(folder, {
    cwd: context.cwd,
    snapshotId: snapshot,
    to: to && resolve(expandHome(to)),
    repair,
    summary: fromBrief
      ? await briefOf(found, { settings: await context.settings(), cwd: context.cwd, limit: CONTEXT_LIMIT })
      : undefined,
    movesTo: moveTo && realPathOf(resolve(expandHome(moveTo))),
    earlierFolders,
    from,
  });
  if (from && to === undefined) await adoptSavedFiles(from, folder);
  // Images are no fault until the model refuses one.
  const faults = repair
    ? []
    : (await findFaults(() => joinFiles([result.path]))).filter(({ kind }) => kind !== 'image');
  const backupProblems = snapshot === undefined ? (await verifyTranscript(found)).problems : [];
  const reach = faults.some(({ kind }) => kind === 'broken-parent')
    ? await measureReach(joinFiles([result.path]))
    : null;
  return {
    ...result,
    ...(await labelOf(isOurs || to === undefined ? folder : found)),
    inPlace: to === undefined,
    resumeCommand: await resumeCommandOf(id),
    repairAsked: repair === true,
    faults,
    reach,
    backupProblems,
    memory: to === undefined ? await restoreMemory(backupDir, (await readManifest(folder))?.cwd ?? context.cwd) : [],
    lostChanges: (await reviewLosses([folder]))
      .filter(({ isBack }) => !isBack)
      .map((loss) => ({ command: loss.command, paths: loss.paths, restore: commandToUndo(loss, context.cwd) })),
  };
}

export function describeOne(restored: Restored, style: Style): Lines {
  return [
    ...describeChanges(restored).map((line) => line && printable(line)),
    ...describeWarnings(restored).map((line) => line && style.yellow(printable(line))),
    restored.inPlace && `To go on: ${printable(restored.resumeCommand)}`,
  ];
}

function describeChanges(restored: Restored): Lines {
  const { sessionId, path, bytes, snapshot, sideFiles, replaced, repairs, movedFrom } = restored;
  const what = snapshot === null ? `session ${sessionId}` : `snapshot ${snapshot} of session ${sessionId}`;
  const kept = replaced && ('snapshot' in replaced ? `snapshot ${replaced.snapshot}` : abbreviateHome(replaced.file));
  return [
    restored.changed || sideFiles > 0
      ? `Restored ${what} to ${abbreviateHome(path)} (${formatBytes(bytes)}${sideFiles > 0 ? `, and ${count(sideFiles, 'side file')}` : ''}).`
      : `The transcript of session ${sessionId} ${snapshot === null ? 'lacks nothing' : `already is snapshot ${snapshot}`}, and was left as it is.`,
    ...(restored.repairAsked && repairs.length === 0
      ? [
          'Found nothing to repair. If requests still fail, try a newer Claude Code ("claude update"), or an earlier snapshot:',
          `  claude-safe snapshots ${sessionId}`,
          `  claude-safe restore ${sessionId} --snapshot ID`,
        ]
      : []),
    `It is session ${describeLabel(sessionId.slice(0, 8), restored)}.`,
    movedFrom &&
      `It was moved there from ${abbreviateHome(movedFrom)}. To undo that: ${commandToMove(sessionId, movedFrom)}`,
    restored.missingFolder && `That folder is missing. If the project is here now: ${commandToMove(sessionId, '.')}`,
    ...restored.memory,
    kept && `What it replaced is kept as ${kept}.`,
    repairs.length > 0 && `Made ${count(repairs.length, 'repair')}:`,
    ...repairs.map(({ line, kind, detail }) => `  line ${line}: ${kind}: ${detail}`),
  ];
}

function describeWarnings({ reach, lostChanges, backupProblems, faults }: Restored): Lines {
  return [
    reach && `Resuming it loads ${reach.reachable} of its ${count(reach.messages, 'message')}.`,
    ...lostChanges.slice(-LOSSES_SHOWN).map((loss) => `${describeLoss(loss)} To bring them back: ${loss.restore}`),
    lostChanges.length > LOSSES_SHOWN && '"claude-safe files list" shows the earlier losses.',
    ...backupProblems.map((problem) => `The backup itself is damaged, so this may be partial: ${problem}`),
    faults.length > 0 && `It has ${count(faults.length, 'fault')} that may break a resume; --repair fixes them:`,
    ...faults.slice(0, FAULTS_SHOWN).map(locate),
  ];
}

function locate({ line, offset, kind }: Fault): string {
  return `  line ${line} (byte ${offset}): ${kind}`;
}
