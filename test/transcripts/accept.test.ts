import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { conversation, filesUnder, madeUpSession, openDesk, readText } from '../rig/index.ts';

const KEY = 'key-0123456789';
const padding = 'padding '.repeat(5000);

it.each([
  ['of the same length', 'key-XXXXXXXXXX'],
  ['that is shorter', 'X'],
])("settles a mask %s in the middle of a subagent's transcript", async (_, mask) => {
  const desk = await openDesk();
  const session = madeUpSession({ home: desk.home });
  const { id, talk, append, folder } = session;
  const helper = conversation({ isSidechain: true, agentId: 'a1' });
  const name = 'subagents/agent-a1.jsonl';
  append(talk.user('go'), talk.call('1', 'Agent', { description: 'survey', prompt: 'Look.' }));
  session.writeSide(
    name,
    [helper.user('Look.'), helper.reply(padding), helper.reply(`The report: ${KEY} ${padding}`)].join(''),
  );
  const holders = () => filesUnder(desk.home).filter((file) => readText(file).includes(KEY));
  await desk.json('backup', id);
  expect(holders()).toEqual(
    expect.arrayContaining([join(folder.transcript, 'side', name), join(folder.path, 'task-a1-survey.md')]),
  );

  writeFileSync(session.sidePath(name), readText(session.sidePath(name)).replace(KEY, mask));
  await desk.json('backup', id, '--accept');
  expect(holders()).toEqual([]);
  const copies = filesUnder(join(folder.transcript, 'side')).map(readText);
  expect(copies).toEqual([readText(session.sidePath(name))]);
});
