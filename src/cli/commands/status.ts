import { existsSync } from 'node:fs';
import { readCheckpoint } from '../../handoff/checkpoint.ts';
import { isStale } from '../../handoff/staleness.ts';
import { findBackedUpSession } from '../../launch/find-session.ts';
import { statusOf } from '../../protocol/client.ts';
import type { LiveStatus } from '../../protocol/messages.ts';
import { listTasks } from '../../registry/registry.ts';
import { lagOf } from '../../replica/backlog.ts';
import { replicaOf } from '../../replica/config.ts';
import { describeLag } from '../../replica/wording.ts';
import { readLaunch } from '../../store/launches.ts';
import { liveRuns } from '../../store/runs.ts';
import { hasSecondHome, needsSecondHome } from '../../store/second-home.ts';
import { totalSizeOfBackups } from '../../store/total-size.ts';
import { digestOfSession } from '../../store/transcript-reader.ts';
import { workUpTo } from '../../store/work.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { count, formatAge, formatBytes } from '../../system/text/format.ts';
import { oneLine, shorten } from '../../system/text/plain.ts';
import { restoreOrAccept } from '../../transcripts/health.ts';
import { summariseWork } from '../../transcripts/summaries.ts';
import type { SessionSummary } from '../../transcripts/summary.ts';
import { coverageOf, describeCoverage } from '../../worktree/coverage.ts';
import { defineCommand } from '../command.ts';
import { describeState, paintHealth, paintState } from '../paint.ts';
import { sessionArgument } from '../session-argument.ts';

type Hooks = { state: 'firing' | 'silent' | 'off' | 'no-supervisor' } & Partial<LiveStatus>;

export const command = defineCommand({
  usage: 'status [session]',
  examples: [['$0 status', "This folder's latest session"]],
  options: (parser) => parser.positional('session', sessionArgument),
  async run({ session }, context) {
    const { id, folder, saved } = await findBackedUpSession(session, context);
    const [run] = await liveRuns(id);
    const summary = await summariseWork(saved[0] ?? { folder });
    const digest = existsSync(folder.checkpoints) && (await digestOfSession(folder));
    const checkpoint = digest && (await readCheckpoint(folder, digest));
    const replica = replicaOf(await context.settings());
    return {
      ...summary,
      // A run that an earlier release started has no record of its launch.
      keepGoing: (await readLaunch(id))?.keepGoing ?? run?.isJoinable ?? false,
      hooks: run ? describeRun(await statusOf(run)) : null,
      runningTasks: listTasks().filter(
        ({ sessionId, status }) => summary.parts.includes(sessionId ?? '') && status === 'running',
      ).length,
      files: await coverageOf((await workUpTo(folder)).parts, summary.cwd),
      allBackups: await totalSizeOfBackups((await context.settings()).backupDir),
      outlivesClaudeDir: !needsSecondHome(folder.backupDir) || hasSecondHome(folder),
      replica: replica ? { url: replica.url, ...(await lagOf(folder, replica.url)) } : null,
      checkpoint: checkpoint
        ? { savedAt: checkpoint.savedAt, nextAction: checkpoint.nextAction, stale: isStale(checkpoint, digest) }
        : null,
    };
  },
  show(status, style) {
    const { checkpoint, hooks, savedAt, failedCompaction } = status;
    const rows: [string, string | null][] = [
      [
        'Session',
        `${status.sessionId} (${status.unseen ? 'running with no terminal; --continue joins it' : status.live ? 'running' : `last active ${status.activeAt ? formatAge(status.activeAt) : 'unknown'}`})`,
      ],
      [
        'State',
        paintState(
          `${describeState(status)}${status.state === 'stalled' ? '. "claude-safe show" says why' : ''}`,
          status.state,
          style,
        ),
      ],
      ['Keep going', `${status.live ? '' : 'was '}${status.keepGoing ? 'on' : 'off'}`],
      ['Continues', status.parts.slice(0, -1).join(', ')],
      ['Title', shorten(oneLine(status.title), 100)],
      ['Project', oneLine(abbreviateHome(status.cwd ?? ''))],
      [
        'Backup',
        `${oneLine(abbreviateHome(status.folder))} (${formatBytes(status.bytes)}${savedAt ? `, last saved ${formatAge(savedAt)}` : ''})`,
      ],
      ['Transcript', paintHealth(describeHealth(status), status.health, style)],
      [
        'Holds',
        [
          count(status.snapshots, 'snapshot'),
          count(status.compactionCount, 'compaction'),
          count(status.reports, 'report'),
          count(status.runningTasks, 'running command'),
        ].join(', '),
      ],
      ['Files', describeCoverage(status.files)],
      ['Replica', status.replica && (status.replica.error ? style.red : String)(oneLine(describeLag(status.replica)))],
      ['All backups', `${formatBytes(status.allBackups.bytes)} in ${count(status.allBackups.sessions, 'session')}`],
      [
        'At risk',
        status.outlivesClaudeDir
          ? null
          : style.yellow(
              'Deleting ~/.claude would delete this backup too. "claude-safe check" says how to prevent that.',
            ),
      ],
      [
        'Compaction',
        failedCompaction &&
          style.red(
            `failed (${shorten(oneLine(failedCompaction), 80)}). To go back: claude-safe restore --snapshot ID`,
          ),
      ],
      [
        'Checkpoint',
        checkpoint &&
          `${formatAge(checkpoint.savedAt)}; next${checkpoint.stale ? ' (stale)' : ''}: ${shorten(oneLine(checkpoint.nextAction), 100)}`,
      ],
      ['Hooks', hooks && (hooks.state === 'firing' ? style.green : style.red)(describeHooks(hooks))],
      ...Object.entries(hooks?.faults ?? {}).map(([what, why]): [string, string] => [
        'Fault',
        style.red(oneLine(`Not protected: ${what}. ${why}`)),
      ]),
    ];
    return rows.flatMap(([label, value]) => (value ? `${style.bold(label.padEnd(12))}${value}` : [])).join('\n');
  },
});

function describeRun(live: LiveStatus | undefined): Hooks {
  return live
    ? { ...live, state: live.lastHeardAt ? 'firing' : live.hooksOffBy ? 'off' : 'silent' }
    : { state: 'no-supervisor' };
}

function describeHealth({ health, problem, sessionId }: SessionSummary): string {
  const restore = `To put it back: claude-safe restore ${sessionId.slice(0, 8)}`;
  return {
    ok: 'ok',
    behind: `has grown since its backup. To catch up: claude-safe backup ${sessionId.slice(0, 8)}`,
    empty: 'nothing has been said yet',
    missing: `is missing. ${restore}`,
    emptied: `was emptied. ${restore}`,
    damaged: `has lost messages. To put them back: ${restoreOrAccept(sessionId.slice(0, 8))}`,
    unprotected: 'is in use, but is not being saved at the moment',
    purged: `was deleted with "claude purge". Its backup remains. To remove that too: claude-safe prune ${sessionId.slice(0, 8)}`,
    unreadable: oneLine(problem ?? ''),
  }[health];
}

function describeHooks({ state, heard = {}, lastHeardAt = '', hooksOffBy = '', hasModule }: Hooks): string {
  const events = Object.values(heard).reduce((sum, times) => sum + times, 0);
  return {
    firing: `working (${count(events, 'event')}, the last ${formatAge(lastHeardAt)}${hasModule ? '' : "; our plugin's module is not loaded"})`,
    silent: 'none has run yet. "claude-safe check" shows what may be turning them off',
    off: `off (${oneLine(hooksOffBy)})`,
    'no-supervisor': 'not answered: claude-safe is suspended or was killed, so nothing is being saved',
  }[state];
}
