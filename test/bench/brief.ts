import { briefOf } from '../../src/handoff/saved-brief.ts';
import { recall } from '../../src/mcp/recall.ts';
import { backUp } from '../../src/transcripts/backup.ts';
import { LANGUAGE_NAMES, plantedSession } from '../rig/planted.ts';
import { inTurn, row, timed, withDesk } from './measure.ts';
import { largeSession } from './storage.ts';

const briefFor = ({ folder, cwd }) => briefOf(folder, { settings: { markers: [] }, cwd, limit: 9500 });
const percent = (found) => (100 * found.filter(Boolean).length) / found.length;

export function brief() {
  return withDesk({}, async (desk) => {
    // This runs in our own process, which must find the desk's folders and no others.
    for (const name of Object.keys(process.env)) if (/^(CLAUDE|XDG_)/.test(name)) delete process.env[name];
    process.env.HOME = desk.home;
    for (const language of LANGUAGE_NAMES) {
      for (const requests of [20, 200, 2000]) {
        const session = plantedSession({ requests, language, home: desk.home, cwd: `/${language}${requests}` });
        await backUp(session.folder, session.path);
        const text = await briefFor(session);
        const short = session.facts.filter(({ kind }) => kind !== 'paste');
        const recalled = [];
        for (const fact of session.facts)
          recalled.push(
            (await recall({ ...session, signal: new AbortController().signal }, fact.name)).includes(fact.text),
          );
        const what = `${requests} requests in ${language}`;
        row(
          `Short facts in the brief, ${what}`,
          [short.length, 'planted'],
          percent(short.map((fact) => text.includes(fact.text))),
          '%',
          ['≥', 100],
        );
        row(`All facts by one \`recall\`, ${what}`, [recalled.length, 'planted'], percent(recalled), '%', ['≥', 100]);
      }
    }
    const sessions = [30, 300].map((megabytes) => largeSession(desk, megabytes));
    for (const { folder, path } of sessions) await backUp(folder, path);
    const [small, large] = await inTurn(9, ...sessions.map((session) => () => timed(() => briefFor(session))));
    row('A brief from outside the run, 300 MB against 30 MB', [large, 'ms against', small, 'ms'], large / small, '×');
  });
}
