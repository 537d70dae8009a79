import { findBackedUpSession } from '../../launch/find-session.ts';
import { listSegments } from '../../registry/log.ts';
import { listTasks, taskLogDir } from '../../registry/registry.ts';
import { listSavedSessions } from '../../store/sessions.ts';
import { explain, hasCode, usageError } from '../../system/errors.ts';
import { formatAge } from '../../system/text/format.ts';
import { oneLine, shellQuote } from '../../system/text/plain.ts';
import { createQuery, type Query } from '../../system/text/query.ts';
import { warn } from '../../system/text/stdio.ts';
import { BestHits, type Hit, searchSession, searchText } from '../../transcripts/search.ts';
import { type CommandContext, defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';

const AROUND = 70;
const TASK_OUTPUT = 'output of task ';
const HOW_TO = `Type "claude-safe search WORDS" to find them, in any order, in every saved conversation, report, checkpoint and background command's output. '"Two words"' is a phrase, and --session limits it to one session.`;

export const command = defineCommand({
  usage: 'search [text..]',
  examples: [
    ['$0 search rate limit', 'Find both words, in any order'],
    [`$0 search '"rate limit"'`, 'Only as a phrase'],
  ],
  options: (parser) =>
    parser
      .positional('text', { type: 'string', array: true, describe: 'Words in any order; case is ignored' })
      .option('session', textOption('Only in this session'))
      .option('limit', {
        type: 'number',
        default: 50,
        requiresArg: true,
        describe: 'Show this many of the best matches',
      }),
  async run({ text = [], session, limit }, context) {
    const typed = text.join(' ');
    if (!typed.trim() || !(limit >= 1))
      throw usageError(typed.trim() ? '--limit must be 1 or more.' : 'There is nothing to search for.', HOW_TO);
    const hits = new BestHits(limit);
    for await (const hit of search(createQuery(typed, { around: AROUND }), session, context)) hits.add(hit);
    if (hits.total > limit) warn(`These are the best ${limit} of ${hits.total} matches; --limit shows more.`);
    return hits.best.map(({ score: _, ...hit }) => ({ ...hit, open: commandToOpen(hit) }));
  },
  show(hits, style) {
    const describe = ({ sessionId, source, at, excerpt, open }: (typeof hits)[number]): string =>
      `${style.bold(sessionId.slice(0, 8) || '-')}  ${style.dim(`${oneLine(source.replace(/^output of task /, 'output of command '))}${at ? `, ${formatAge(at)}` : ''}`)}\n  ${excerpt}\n  ${style.dim(oneLine(open))}`;
    return hits.length === 0 ? 'Nothing saved has this text.' : hits.map(describe).join('\n');
  },
});

function commandToOpen({ sessionId, source, ref }: Pick<Hit, 'sessionId' | 'source' | 'ref'>): string {
  return source.startsWith(TASK_OUTPUT)
    ? `claude-safe tasks output ${shellQuote(source.slice(TASK_OUTPUT.length))}`
    : `claude-safe show ${sessionId.slice(0, 8)} --at ${shellQuote(ref)}`;
}

async function* search(query: Query, wanted: string | undefined, context: CommandContext): AsyncGenerator<Hit> {
  const one = wanted ? (await findBackedUpSession(wanted, context)).savedWithMoves : undefined;
  const found = new Set<string>();
  for (const { folder } of one ?? (await listSavedSessions((await context.settings()).backupDir))) {
    try {
      yield* searchSession(folder, query, { found });
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
      warn(`Session ${folder.sessionId} was not searched. ${explain(error)}`);
    }
  }
  for (const { key, id, sessionId } of listTasks(warn).toReversed()) {
    if (one?.every(({ folder }) => folder.sessionId !== sessionId)) continue;
    yield* searchText(
      sessionId ?? '',
      listSegments(taskLogDir(key)).map(({ path }) => path),
      TASK_OUTPUT + id,
      query,
    );
  }
}
