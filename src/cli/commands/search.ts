import { findBackedUpSession } from '../../launch/find-session.ts';
import { listSavedSessions } from '../../store/sessions.ts';
import { explain, hasCode, usageError } from '../../system/errors.ts';
import { formatAge } from '../../system/text/format.ts';
import { oneLine } from '../../system/text/plain.ts';
import { createQuery, type Query } from '../../system/text/query.ts';
import { warn } from '../../system/text/stdio.ts';
import { listSegments } from '../../tasks/log.ts';
import { listTasks, taskLogDir } from '../../tasks/registry.ts';
import { type Hit, searchSession, searchText } from '../../transcripts/search.ts';
import { type CommandContext, defineCommand } from '../command.ts';

const AROUND = 70;

export const command = defineCommand({
  usage: 'search <text..>',
  examples: [['$0 search "rate limit"', 'In transcripts, reports, checkpoints and task logs']],
  options: (parser) =>
    parser
      .positional('text', { type: 'string', array: true, demandOption: true, describe: 'Plain text; case is ignored' })
      .option('session', { type: 'string', requiresArg: true, describe: 'Only in this session' })
      .option('limit', { type: 'number', default: 50, requiresArg: true, describe: 'Stop after this many matches' }),
  async run({ text, session, limit }, context) {
    const phrase = text.join(' ');
    if (!phrase.trim() || !(limit >= 1))
      throw usageError('There is nothing to search for.', 'Give some text, and a --limit of 1 or more.');
    const hits: Omit<Hit, 'isExact'>[] = [];
    for await (const { isExact: _, ...hit } of search(createQuery(phrase, { around: AROUND }), session, context)) {
      if (hits.length >= limit) {
        warn(`Stopped after ${limit} matches; --limit shows more.`);
        break;
      }
      hits.push(hit);
    }
    return hits;
  },
  show(hits, style) {
    const describe = ({ sessionId, source, at, excerpt }: (typeof hits)[number]): string =>
      `${style.bold(sessionId.slice(0, 8) || '-')}  ${style.dim(`${oneLine(source)}${at ? `, ${formatAge(at)}` : ''}`)}\n  ${excerpt}`;
    return hits.length === 0 ? 'Nothing saved has this text.' : hits.map(describe).join('\n');
  },
});

async function* search(query: Query, wanted: string | undefined, context: CommandContext): AsyncGenerator<Hit> {
  const one = wanted ? await findBackedUpSession(wanted, context) : undefined;
  for (const { folder } of one?.saved ?? (await listSavedSessions((await context.settings()).backupDir))) {
    try {
      yield* searchSession(folder, query);
    } catch (error) {
      if (!hasCode(error, 'DAMAGED_FILE', 'NEWER_FORMAT')) throw error;
      warn(`Session ${folder.sessionId} was not searched. ${explain(error)}`);
    }
  }
  for (const { key, id, sessionId } of listTasks(warn).toReversed()) {
    if (one && sessionId !== one.id) continue;
    yield* searchText(
      sessionId ?? '',
      listSegments(taskLogDir(key)).map(({ path }) => path),
      `output of task ${id}`,
      query,
    );
  }
}
