import { inProjectAround } from '../../claude/project.ts';
import type { SessionRow } from '../../export/session-rows.ts';
import { listSessionRows } from '../../export/session-rows.ts';
import type { Outcome } from '../../store/standing.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { count, formatDuration } from '../../system/text/format.ts';
import { endOfText, oneLine, shorten } from '../../system/text/plain.ts';
import { needsRestore } from '../../transcripts/health.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import type { Style } from '../output.ts';
import { paintHealth, paintOutcome } from '../paint.ts';
import { parseAge } from '../parse-age.ts';
import type { Column } from '../table.ts';
import { table } from '../table.ts';

/** The runs that need the user come first. */
const ORDER: Outcome[] = ['waiting', 'stuck', 'failed', 'cut-off', 'unfinished', 'working', 'finished'];
/** In a narrower terminal, each reason gets a line of its own. */
const WIDE_COLUMNS = 180;
const REASON_INDENT = ' '.repeat(10);

export const command = defineCommand({
  usage: 'sessions',
  examples: [
    ['$0 sessions', "This project's sessions, those that need you first"],
    ['$0 sessions --all --since 12h', "How last night's runs went, in every project"],
  ],
  options: (parser) =>
    parser
      .option('all', { type: 'boolean', describe: 'Of every project' })
      .option('since', textOption('Only those running now, or active within this time, such as 12h')),
  async run({ all, since }, { settings, cwd }) {
    const cutoff = since === undefined ? undefined : Date.now() - parseAge(since);
    const isHere = inProjectAround(cwd);
    return (await listSessionRows((await settings()).backupDir)).filter(
      (row) =>
        (all || isHere(row.cwd ?? cwd) || isHere(row.project ?? cwd)) &&
        (cutoff === undefined || isActive(row, cutoff)),
    );
  },
  show(sessions, style) {
    if (sessions.length === 0)
      return 'No session with a backup was found. --all lists every project; "claude-safe backup --all" protects the sessions that you already have.';
    const has = (wanted: Outcome): boolean => sessions.some(({ outcome }) => outcome === wanted);
    const hints = [
      sessions.some(({ unseen }) => unseen) && '"claude-safe --resume SESSION" joins a run that has no terminal.',
      has('cut-off') && '"claude-safe reopen SESSION" restarts a run that was cut off.',
      sessions.some(({ health }) => needsRestore(health)) &&
        '"claude-safe restore SESSION" puts back a transcript that is missing, emptied or damaged.',
    ].filter(Boolean);
    const sorted = sessions.toSorted((a, b) => ORDER.indexOf(a.outcome) - ORDER.indexOf(b.outcome));
    return [tabulate(sorted, style), ...(hints.length > 0 ? ['', ...hints] : [])].join('\n');
  },
});

/** A run that was killed never noted when it was last active, but its outcome has that time. */
function isActive({ state, activeAt, since }: SessionRow, cutoff: number): boolean {
  return state !== 'ended' || [activeAt, since].some((time) => Date.parse(time ?? '') >= cutoff);
}

function tabulate(rows: SessionRow[], style: Style): string {
  const width = process.stdout.columns || Number.POSITIVE_INFINITY;
  const columns = columnsFor(rows, style);
  if (width >= WIDE_COLUMNS)
    return table(rows, [...columns, { title: 'REASON', cell: (row) => reasonOf(row, 80), shrinks: true }], style);
  const [header, ...lines] = table(rows, columns, style).split('\n');
  const room = width - REASON_INDENT.length;
  return [header, ...rows.flatMap((row, y) => [lines[y], REASON_INDENT + style.dim(reasonOf(row, room))])].join('\n');
}

/** A column that has nothing to add in any row is left out. */
function columnsFor(rows: SessionRow[], style: Style): (Column<SessionRow> | false)[] {
  return [
    { title: 'SESSION', cell: ({ sessionId }) => sessionId.slice(0, 8) },
    { title: 'OUTCOME', cell: describeOutcome, paint: (text, { outcome }) => paintOutcome(text, outcome, style) },
    { title: 'SINCE', cell: ({ since }) => (since ? formatDuration(Date.now() - Date.parse(since)) : '') },
    {
      title: 'TITLE',
      cell: ({ title, parts }) => `${parts.length > 1 ? `[${parts.length} parts] ` : ''}${title}`,
      shrinks: true,
    },
    rows.some(({ cwd }) => cwd !== process.cwd()) && {
      title: 'PROJECT',
      cell: ({ cwd }) => abbreviateHome(cwd ?? ''),
      shrinks: true,
      keepsEnd: true,
    },
    rows.some(({ branch }) => branch) && { title: 'BRANCH', cell: ({ branch }) => branch ?? '', shrinks: true },
    rows.some(({ health }) => health !== 'ok') && {
      title: 'HEALTH',
      cell: ({ health }) => (health === 'ok' ? '' : health),
      paint: (text, { health }) => paintHealth(text, health, style),
    },
  ];
}

function describeOutcome({ outcome, state, background, unseen }: SessionRow): string {
  const where = background ? 'background' : unseen ? 'no terminal' : state !== 'ended' && 'running';
  return where ? `${outcome}, ${where}` : outcome;
}

/** A reply says most at its end, and any other reason at its start. */
function reasonOf({ outcome, reason, openTodos }: SessionRow, room: number): string {
  const todos = openTodos > 0 ? `[${count(openTodos, 'open to-do')}] ` : '';
  const fit = outcome === 'finished' || outcome === 'unfinished' ? endOfText : shorten;
  return todos + fit(oneLine(reason), Math.max(room - todos.length, 10));
}
