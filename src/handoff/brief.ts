import { dirname } from 'node:path';
import type { Digest, Quote } from '../claude/transcript/digest.ts';
import { describeStatus } from '../registry/lookup.ts';
import type { Task } from '../registry/registry.ts';
import { wholeLength } from '../system/text/cut.ts';
import { count, formatAge } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import { pathWithin } from '../system/text/short-path.ts';
import { bullets, fitSections, listSection, type Section } from './budget.ts';
import { checkpointSections, IN_TASK_FILE } from './checkpoint-sections.ts';
import { describeDecisions, describeFiles } from './checkpoint-text.ts';
import type { CommitWithFiles } from './git.ts';
import type { Observations } from './observe.ts';
import { quoteWithin, saidSection } from './said.ts';

/** Every brief starts with these words, so that the transcript shows whether one reached the agent. */
export const BRIEF_MARK = 'claude-safe brief';

/** Newer versions of Claude Code append their own text directly to a hook's, so the brief marks its end. */
const END = `\n\n(End of the ${BRIEF_MARK}.)`;

const RECALL_HINT = '\nThe recall tool searches the whole history, including what compaction dropped.';

const FILES_OF_A_COMMIT = 6;
const NOTES_SHARE = 1500;
const REPLY_SHARE = 500;
/** Room for the mark of a cut. */
const CUT_MARK = 80;

const CALLED_OFF = {
  interruption: 'The user interrupted the work on their latest request, and had not asked for it to go on.',
  rewind: 'A later request was taken back, or made in another terminal. It and its work are left out here.',
};

export type BriefOptions = {
  /** Completes "written …". */
  occasion: string;
  limit: number;
  /** Facts about this moment, such as a failed compaction. */
  notes?: string[];
  /** What the user's own hook returned. */
  hookText?: string;
  /** What the agent asked to keep through this reset. */
  preserve?: string;
  /** False for an agent that was started with none of our tools. */
  hasTools?: boolean;
};

/** States facts and gives no orders: Claude Code may distrust injected text that commands. */
export function renderBrief(
  seen: Observations,
  { occasion, limit, notes = [], hookText, preserve, hasTools = true }: BriefOptions,
): string {
  const { folder, checkpoint, digest, git, cwd } = seen;
  const header = `# ${BRIEF_MARK}, written ${occasion}\nBackup folder: ${folder.path}${hasTools ? RECALL_HINT : ''}`;
  const sections = [
    ...checkpointSections(seen),
    listSection(
      1,
      {
        title: "## Kept at the agent's request",
        items: preserve ? [preserve] : [],
        rest: 'recall finds the call of compact',
      },
      Number.POSITIVE_INFINITY,
    ),
    listSection(
      1,
      {
        title: '## Notes',
        items: bullets([
          ...(digest.calledOffBy ? [CALLED_OFF[digest.calledOffBy]] : []),
          ...notes,
          ...describeTaskFile(seen.taskFile),
          ...(seen.workDir === cwd ? [] : [`The agent works in ${oneLine(seen.workDir)}`]),
          ...seen.gaps.map((gap) => `Could not be read. ${gap}`),
        ]),
        rest: 'claude-safe status',
      },
      NOTES_SHARE,
    ),
    saidSection(digest.said, seen.images, 2),
    lastReplySection(digest.lastReply),
    taskSection(seen.tasks),
    section(3, '## Scheduled jobs', bullets(describeJobs(digest)), 'CronList has all'),
    markerSection(seen.markers),
    reportSection(seen),
    section(5, '## Open to-dos', bullets(digest.todos.map(({ text, status }) => `[${status}] ${text}`)), 'use recall'),
    section(5, "## From the user's own hook", hookText ? [hookText] : [], 'the hook returned more than fits'),
    section(6, '## Critical context', checkpoint?.context ? [checkpoint.context] : [], IN_TASK_FILE),
    section(
      8,
      '## Commits made here since the session began, latest first',
      bullets(seen.commits.toReversed().map(describeCommit)),
      'git log',
    ),
    section(9, '## Files of the task', bullets(checkpoint ? describeFiles(checkpoint) : []), IN_TASK_FILE),
    section(
      9,
      '## Files changed, latest first',
      bullets(digest.changedFiles.toReversed().map(({ path }) => oneLine(pathWithin(path, seen.workDir)))),
      'use recall',
    ),
    section(
      10,
      '## Git',
      git
        ? [`Branch: ${oneLine(git.branch)}; ${count(git.uncommitted.length, 'uncommitted file')}`, ...git.uncommitted]
        : [],
      'git status',
    ),
    section(11, '## Decisions', bullets(checkpoint ? describeDecisions(checkpoint).toReversed() : []), IN_TASK_FILE),
    section(
      12,
      '## Completed steps, latest first',
      bullets(checkpoint?.completedSteps?.toReversed() ?? []),
      IN_TASK_FILE,
    ),
  ];
  return `${header}\n\n${fitSections(sections, limit - header.length - 2 - END.length)}`.trimEnd().toWellFormed() + END;
}

/** The brief for a new conversation. It lists only what the agent might otherwise start twice or miss. */
export function renderFreshStart(
  seen: Pick<Observations, 'tasks' | 'markers'>,
  pointer: string | undefined,
  limit: number,
): string {
  const body = fitSections(
    [taskSection(seen.tasks), markerSection(seen.markers), section(0, '## Earlier work', pointer ? [pointer] : [], '')],
    limit - 100,
  );
  return body && `# ${BRIEF_MARK}\n\n${body}${END}`.toWellFormed();
}

export function describeTask(task: Task): string {
  const when = task.endedAt ? `ended ${formatAge(task.endedAt)}` : `started ${formatAge(task.startedAt)}`;
  const description = task.description ? ` (${shorten(oneLine(task.description), 80)})` : '';
  return `${task.id} [${describeStatus(task)}; ${when}] ${shorten(oneLine(task.command), 200)}${description}`;
}

function describeCommit({ hash, subject, files }: CommitWithFiles): string {
  const more = files.length > FILES_OF_A_COMMIT ? `, and ${files.length - FILES_OF_A_COMMIT} more` : '';
  const names = files.length > 0 ? ` (${files.slice(0, FILES_OF_A_COMMIT).join(', ')}${more})` : '';
  return oneLine(`${hash} ${shorten(subject, 100)}${names}`);
}

function taskSection(tasks: Task[]): Section | undefined {
  const title = '## Background commands (task_output, task_wait and task_stop take these ids, also after a restart)';
  return section(3, title, bullets(tasks.map(describeTask)), 'task_list has all');
}

function describeJobs({ jobs }: Digest): string[] {
  return [...jobs]
    .filter(([, { until = Number.POSITIVE_INFINITY }]) => until > Date.now())
    .map(([id, { schedule, prompt }]) => `${id} [${oneLine(schedule)}] ${shorten(oneLine(prompt), 500)}`);
}

function markerSection(markers: string[]): Section | undefined {
  return section(3, '## Marker files', bullets(markers.map(oneLine)), 'claude-safe handoff --full has all');
}

function reportSection({ reports, folder }: Observations): Section | undefined {
  // A workflow's report holds its agents' answers.
  const listed = new Set(reports.map(({ taskId }) => taskId));
  const items = reports
    .filter(({ workflowId = '' }) => !listed.has(workflowId))
    .toReversed()
    .map(({ taskId, description, status, backupFile, path }) => {
      return `${taskId} [${status}] ${shorten(oneLine(description), 80)}: ${dirname(path) === folder.path ? backupFile : path}`;
    });
  return section(
    4,
    "## Subagents' reports (task_output takes these ids; the files are in the backup folder)",
    bullets(items),
    'task_list and manifest.json have all',
  );
}

function section(priority: number, title: string, items: string[], rest: string): Section | undefined {
  return listSection(priority, { title, items, rest });
}

function lastReplySection(reply: Quote | undefined): Section | undefined {
  const title = "## The agent's last reply\n";
  return (
    reply && {
      priority: 4,
      share: REPLY_SHARE,
      render: (room) =>
        title +
        quoteWithin(
          reply,
          Math.max(CUT_MARK, room - title.length - (wholeLength(reply) <= room - title.length ? 0 : CUT_MARK)),
        ),
    }
  );
}

/** The file is named and not quoted, since reading it is subject to the user's permission rules. */
function describeTaskFile(path: string | undefined): string[] {
  return path ? [`The project keeps its own task file, which is the one to read first: ${oneLine(path)}`] : [];
}
