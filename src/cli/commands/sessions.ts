import { inProjectAround } from '../../claude/project.ts';
import { abbreviateHome } from '../../system/fs/paths.ts';
import { formatAge, formatBytes } from '../../system/text/format.ts';
import { needsRestore } from '../../transcripts/health.ts';
import { summariseAll } from '../../transcripts/summaries.ts';
import type { SessionSummary } from '../../transcripts/summary.ts';
import { defineCommand } from '../command.ts';
import { describeState, paintHealth, paintState } from '../paint.ts';
import { table } from '../table.ts';

export const command = defineCommand({
  usage: 'sessions',
  examples: [['$0 sessions --all', 'Every project, not only this one']],
  options: (parser) => parser.option('all', { type: 'boolean', describe: 'Of every project' }),
  async run({ all }, { settings, cwd }) {
    const isHere = inProjectAround(cwd);
    return (await summariseAll((await settings()).backupDir)).filter((session) => all || isHere(session.cwd ?? cwd));
  },
  show(sessions, style) {
    if (sessions.length === 0)
      return 'No session has a backup here. --all lists every project; "claude-safe backup --all" protects the sessions that you already have.';
    const rows = table<SessionSummary>(
      sessions,
      [
        { title: 'SESSION', cell: ({ sessionId }) => sessionId.slice(0, 8) },
        {
          title: 'TITLE',
          cell: ({ title, problem, parts }) =>
            problem ?? `${parts.length > 1 ? `[${parts.length} parts] ` : ''}${title}`,
          shrinks: true,
        },
        { title: 'PROJECT', cell: ({ cwd }) => abbreviateHome(cwd ?? ''), shrinks: true, keepsEnd: true },
        { title: 'STATE', cell: describeState, paint: (text, { state }) => paintState(text, state, style) },
        { title: 'ACTIVE', cell: ({ live, activeAt }) => (live ? 'live' : activeAt ? formatAge(activeAt) : '') },
        { title: 'SIZE', cell: ({ bytes }) => formatBytes(bytes), alignRight: true },
        {
          title: 'HEALTH',
          cell: ({ health }) => health,
          paint: (text, { health }) => paintHealth(text, health, style),
        },
      ],
      style,
    );
    const isAnyLost = sessions.some(({ health }) => needsRestore(health));
    return isAnyLost
      ? `${rows}\n\n"claude-safe restore SESSION" puts back a transcript that is missing, emptied or damaged.`
      : rows;
  },
});
