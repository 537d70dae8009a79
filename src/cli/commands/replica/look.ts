import { hasSomethingToSend, lagOf } from '../../../replica/backlog.ts';
import { type Holding, listHoldings } from '../../../replica/catalog.ts';
import { requireReplica } from '../../../replica/config.ts';
import { openReplica } from '../../../replica/replica.ts';
import { describeLag } from '../../../replica/wording.ts';
import { readHeadline } from '../../../store/headline.ts';
import { listSavedSessions } from '../../../store/sessions.ts';
import { explain } from '../../../system/errors.ts';
import { count, formatAge, formatBytes } from '../../../system/text/format.ts';
import { oneLine } from '../../../system/text/plain.ts';
import { defineCommand } from '../../command.ts';
import { type Column, table } from '../../table.ts';

const BEHIND_SHOWN = 10;

export const status = defineCommand({
  usage: ['status', '$0'],
  summary: 'Show how far behind the replica is',
  examples: [['$0 replica status', 'See which backups have not been sent in full']],
  async run(_, context) {
    const settings = await context.settings();
    const config = requireReplica(settings);
    const replica = await openReplica(config);
    // No id starts with a dot, so this asks the store a question with a short answer.
    const problem = await Promise.all([replica.publicKey(), replica.store.list('.')]).then(() => null, explain);
    const sessions = [];
    for (const { folder, manifest } of await listSavedSessions(settings.backupDir)) {
      if (!manifest || manifest.purgedAt || !hasSomethingToSend(folder)) continue;
      sessions.push({
        sessionId: folder.sessionId,
        title: (await readHeadline(folder)).title,
        ...(await lagOf(folder, config.url)),
      });
    }
    const behindBytes = sessions.reduce((sum, session) => sum + session.behindBytes, 0);
    return { url: config.url, problem, canRead: config.identityFile !== undefined, behindBytes, sessions };
  },
  show({ url, problem, canRead, behindBytes, sessions }, style) {
    const behind = sessions.filter(({ state }) => state !== 'current');
    const columns: Column<(typeof sessions)[number]>[] = [
      { title: 'SESSION', cell: ({ sessionId }) => sessionId.slice(0, 8) },
      { title: 'TITLE', cell: ({ title }) => title, shrinks: true },
      { title: 'REPLICA', cell: (lag) => describeLag({ ...lag, error: null }) },
    ];
    const errors = new Set(behind.flatMap(({ error }) => (error && error !== problem ? error : [])));
    return [
      `${oneLine(url)} ${problem ? style.red(`cannot be used. ${oneLine(problem)}`) : 'answers.'}`,
      !canRead && 'This machine has no private key, so it can write there but not read.',
      `Of ${count(sessions.length, 'session')} here, ${sessions.length - behind.length} can be recovered from it in full.`,
      behind.length > 0 && `\n${table(behind.slice(0, BEHIND_SHOWN), columns, style)}`,
      behind.length > BEHIND_SHOWN && `and ${behind.length - BEHIND_SHOWN} more`,
      ...[...errors].map((error) => style.yellow(`The last try failed. ${oneLine(error)}`)),
      behind.length > 0 && `\nTo send the ${formatBytes(behindBytes)} that it lacks: claude-safe replica push --all`,
    ];
  },
  exitCode: ({ problem }) => (problem ? 1 : 0),
});

export const list = defineCommand({
  usage: 'list',
  summary: 'List the sessions in the replica',
  examples: [['$0 replica list', 'With the private key, it shows titles too']],
  async run(_, context) {
    const config = requireReplica(await context.settings());
    return listHoldings(await openReplica(config), config.identityFile !== undefined);
  },
  show(holdings, style) {
    if (holdings.length === 0)
      return 'The replica holds no session. To send your backups: claude-safe replica push --all';
    const hasForks = new Set(holdings.map(({ sessionId }) => sessionId)).size < holdings.length;
    const isRead = holdings.some(({ host }) => host !== null);
    const columns: (Column<Holding> | false)[] = [
      { title: 'SESSION', cell: ({ sessionId }) => sessionId.slice(0, 8) },
      hasForks && { title: 'BRANCH', cell: ({ branch }) => branch },
      { title: 'UPDATED', cell: ({ updatedAt }) => formatAge(updatedAt) },
      { title: 'SIZE', cell: ({ bytes }) => formatBytes(bytes), alignRight: true },
      isRead && { title: 'MACHINE', cell: ({ host }) => host ?? '', shrinks: true },
      isRead && { title: 'PROJECT', cell: ({ cwd }) => cwd ?? '', shrinks: true, keepsEnd: true },
      isRead && { title: 'TITLE', cell: ({ title }) => title ?? '', shrinks: true },
    ];
    return [
      table(holdings, columns, style),
      ...holdings.flatMap(({ problem }) => (problem ? style.red(oneLine(problem)) : [])),
      hasForks &&
        'A session with several rows went on at several machines. To choose: claude-safe replica pull SESSION --branch BRANCH',
    ];
  },
});
