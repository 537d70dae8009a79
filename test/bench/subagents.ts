// A session with 2,000 finished subagents, against one of the same length that has none.
import { randomUUID } from 'node:crypto';
import { utimesSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { say } from '../rig/model.ts';
import { conversation, madeUpSession } from '../rig/transcripts.ts';
import { inTurn, row, usageOf, withDesk } from './measure.ts';

const SUBAGENTS = 2000;
const ROUNDS = Number(process.env.ROUNDS ?? 7);
const IDLE_MS = Number(process.env.IDLE_SECONDS ?? 60) * 1000;
/** About 25 s after the start, V8 collects the garbage of the resume, once. That is no cost of idling. */
const SETTLE_MS = 40_000;
const YESTERDAY = new Date(Date.now() - 86_400_000);

function longSession(desk, hasSubagents) {
  const session = madeUpSession({ home: desk.home, cwd: desk.project });
  const { talk } = session;
  const lines = [talk.user('go')];
  for (let n = 0; n < SUBAGENTS; n++) {
    const [id, agentId, report] = [randomUUID(), `a${n}`, `Report ${n}. ${'Nothing was found. '.repeat(20)}`];
    const input = { description: `Look at part ${n}`, prompt: `Look at part ${n}.` };
    const result = { status: 'completed', agentId, content: [{ type: 'text', text: report }] };
    lines.push(
      talk.call(id, hasSubagents ? 'Agent' : 'Grep', input),
      talk.result(id, report, hasSubagents ? result : {}),
    );
    if (!hasSubagents) continue;
    const agent = conversation({ isSidechain: true, sessionId: session.id, agentId });
    for (const [ending, text] of [
      ['jsonl', agent.user(input.prompt) + agent.reply(report)],
      ['meta.json', JSON.stringify({ agentType: 'Explore', description: input.description })],
    ]) {
      session.writeSide(`subagents/agent-${agentId}.${ending}`, text);
      utimesSync(session.sidePath(`subagents/agent-${agentId}.${ending}`), YESTERDAY, YESTERDAY);
    }
  }
  session.append(...lines, talk.boundary(), talk.user('a summary', { isCompactSummary: true }), talk.reply('done'));
  return session.id;
}

/** From the start of a resume to the moment that the model gets its prompt. */
async function timeToRequest(desk, id) {
  const start = performance.now();
  let ms = Number.NaN;
  await desk.print(['--resume', id, 'go on'], () => {
    ms = performance.now() - start;
    return say('ok');
  });
  return ms;
}

export function subagents() {
  return withDesk({}, async (desk) => {
    await desk.print('a first launch, for its plugin');
    const compare = (measure, [none, many]) =>
      row(measure, [many, 'ms against', none, 'ms'], many / none, '×', ['≤', 1.5]);
    const ids = [false, true].map((hasSubagents) => longSession(desk, hasSubagents));
    await desk.run(['sync']);
    const first = [await timeToRequest(desk, ids[0]), await timeToRequest(desk, ids[1])];
    compare('A first resume with 2,000 subagents, against none', first);
    compare('A later one', await inTurn(ROUNDS, ...ids.map((id) => () => timeToRequest(desk, id))));

    await desk.launch('--resume', ids[1]);
    const { supervisor } = await desk.liveRun();
    await sleep(SETTLE_MS);
    const before = usageOf(supervisor.pid);
    await sleep(IDLE_MS);
    const percent = (100 * (usageOf(supervisor.pid).cpuMs - before.cpuMs)) / IDLE_MS;
    row('Idle supervisor with them, CPU', ['over', IDLE_MS / 1000, 's'], percent, '%', ['≤', 0.5]);
  });
}
