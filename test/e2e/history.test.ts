// A history that is not a straight line: Esc, a rewind, a second terminal, an edit by hand.
import { rmSync, writeFileSync } from 'node:fs';
import { basename } from 'node:path';
import { expect, it } from 'vitest';
import {
  addTodo,
  background,
  bash,
  briefIn,
  filesUnder,
  never,
  onEachRelease,
  openDesk,
  pressUntil,
  readText,
  safeTool,
  say,
  until,
} from '../rig/index.ts';

const checkpoint = (nextAction, extra) => safeTool('checkpoint', { task: 'The job', nextAction, ...extra });
const env = { CLAUDE_CODE_ENABLE_TODO_TOOLS: '1' };

/** Answers a prompt such as "say ONE" with "ONE.", after playing the steps that `steps` has for that word. */
function echoing(steps = {}) {
  return (turn) => {
    const word = turn.isCompaction
      ? undefined
      : [...turn.all.replace(/# claude-safe brief.*?End of the claude-safe brief/gs, '').matchAll(/say ([A-Z]+)/g)].at(
          -1,
        )?.[1];
    const step = steps[word]?.shift();
    return word && ((typeof step === 'function' ? step(turn) : step) ?? say(`${word}.`));
  };
}

async function ask(desk, terminal, word) {
  await terminal.enter(`say ${word}`);
  await terminal.see(`${word}.`);
  await desk.recorded(`"${word}."`);
  await terminal.idle();
  return desk.model.turns.at(-1);
}

async function compactQuietly(desk, terminal, nth = 1) {
  await terminal.enter('/compact');
  expect(await desk.logged('after a compaction', nth)).toMatchObject({ phase: 'idle' });
  await terminal.idle();
}

onEachRelease('on %s', (version) => {
  it('starts nothing after Esc or a refused permission, and says in the brief what happened', async () => {
    const script = echoing({ ONE: [addTodo, never], THREE: [bash('./dangerous')] });
    const desk = await openDesk({ version, env, script, settings: { permissions: {} }, config: { resume: 'always' } });
    const terminal = await desk.launch();
    await terminal.enter('say ONE');
    await until('the to-do', () => desk.model.turns.length === 2);
    terminal.keys('\x1b');
    await terminal.see('Interrupted');
    await compactQuietly(desk, terminal);
    expect(briefIn(await ask(desk, terminal, 'TWO'))).toContain('[pending] Ship it');

    await terminal.enter('say THREE');
    await terminal.see('Do you want to proceed?');
    const [, no] = await terminal.see(/(\d)\. No/);
    await pressUntil(terminal, no, () => !terminal.text().includes('Do you want to proceed?'));
    // A digit that was pressed once too often shows in the input box before this does.
    await terminal.type('x');
    await terminal.clearInput();
    await compactQuietly(desk, terminal, 2);
    expect((await desk.json('handoff')).brief).toContain('The user interrupted the work');
    await ask(desk, terminal, 'FOUR');
    expect(desk.model.turns.filter(({ all }) => all.includes('[claude-safe]'))).toEqual([]);
  });

  it('leaves a rewound request out of the brief, with its checkpoint and its to-do', async () => {
    const script = echoing({
      ONE: [checkpoint('Edit kept.ts', { files: ['kept.ts'] })],
      THREE: [
        checkpoint('Edit rewound.ts', { files: ['rewound.ts'], pinned: ['a rewound rule'] }),
        (turn) => addTodo(turn, 'a rewound to-do'),
      ],
      FOUR: [safeTool('recall', { query: 'say THREE' })],
    });
    const desk = await openDesk({ version, env, script });
    const terminal = await desk.launchWithTools();
    for (const word of ['ONE', 'TWO', 'THREE']) await ask(desk, terminal, word);
    await terminal.rewind();
    await compactQuietly(desk, terminal);
    await terminal.enter('say FOUR');
    const brief = briefIn(await desk.model.afterCompaction());
    expect(brief).toMatch(/Next action.*: Edit kept.ts.*say TWO/s);
    expect(brief).toContain('say ONE');
    expect(brief).not.toMatch(/THREE|rewound/);
    expect((await desk.model.turn(({ last }) => last.includes('Recalled'))).last).toContain(
      '[user (rewound, or in another terminal)',
    );
  });

  it('gives each of two terminals on one session its own requests', async () => {
    const desk = await openDesk({ version, script: echoing() });
    const first = await desk.launch();
    await ask(desk, first, 'SHARED');
    const second = await desk.launch('--resume', (await desk.liveRun()).sessionId);
    await ask(desk, first, 'MINE');
    await ask(desk, second, 'YOURS');
    await compactQuietly(desk, first);
    await second.enter('/compact');
    await second.see('Saved snapshot');
    await second.idle();
    expect(await desk.json('sessions')).toHaveLength(1);
    const briefs = [briefIn(await ask(desk, first, 'A')), briefIn(await ask(desk, second, 'B'))];
    expect(briefs.map((brief) => ['SHARED', 'MINE', 'YOURS'].filter((word) => brief.includes(word)))).toEqual([
      ['SHARED', 'MINE'],
      ['SHARED', 'YOURS'],
    ]);
  });

  it('never sends a masked key again, and drops our copies of it on request', async () => {
    const [key, mask] = ['key-0123456789', 'key-XXXXXXXXXX'];
    const desk = await openDesk({ version });
    const long = bash('seq 2000');
    await desk.print(
      `use ${key}`,
      checkpoint(`Call it with ${key}`),
      background(`echo ${key} >/dev/null`),
      long,
      say('ok'),
    );
    const [path] = desk.transcripts();
    const id = basename(path, '.jsonl');
    writeFileSync(path, readText(path).replaceAll(key, mask));
    const seen = desk.model.turns.length;
    const { stderr } = await desk.print(
      ['--resume', id, 'go on'],
      safeTool('recall', { query: 'key-' }),
      safeTool('recall'),
      say('ok'),
    );
    const sent = desk.model.turns.slice(seen);
    expect(briefIn(sent[0]).split(mask)).toHaveLength(4);
    expect(sent[1].last).toContain(`use ${mask}`);
    expect(JSON.stringify(sent) + readText(path)).not.toContain(key);

    const [advice] = /backup \S+ --accept/.exec(stderr);
    const [{ accepted }] = await desk.json(...advice.split(' '));
    const holders = [desk.backups, desk.state].flatMap(filesUnder).filter((file) => readText(file).includes(key));
    expect(holders.filter((file) => !accepted.mayStillHold.some((place) => file.startsWith(place)))).toEqual([]);
    expect(await desk.json('status')).toMatchObject({ health: 'ok', title: expect.not.stringContaining(key) });
    rmSync(path);
    await desk.json('restore');
    expect(readText(path)).toContain(mask);
    expect(readText(path)).not.toContain(key);
    expect((await desk.safe('verify')).exitCode).toBe(0);
  });
});

it('restores the session that --continue would open, and does not change which that is', async () => {
  const desk = await openDesk({ script: echoing() });
  const pathOf = (word) => desk.transcripts().find((path) => readText(path).includes(`say ${word}`));
  for (const word of ['OLDER', 'LATEST']) {
    const terminal = await desk.launch();
    await ask(desk, terminal, word);
    await terminal.quit();
  }
  await desk.safe('-p', 'say HEADLESS');
  const [older, latest] = ['OLDER', 'LATEST'].map(pathOf);
  rmSync(older);
  expect(await desk.json('restore')).toMatchObject({ path: older, changed: true });
  const plain = desk.terminal();
  await plain.launch(['claude', '-c']);
  await plain.see('LATEST.');
  await plain.quit();

  await desk.safe('-p', 'say HEADLESS');
  rmSync(latest);
  const terminal = await desk.launch('-c');
  await terminal.see('LATEST.');
});

it('restores a session whose id was given in capitals', async () => {
  const id = 'ABCDEF11-2222-4333-8444-555555555555';
  const desk = await openDesk();
  await desk.print(['--session-id', id, 'remember this'], say('ok'));
  rmSync(desk.transcripts()[0]);
  expect((await desk.print(['--resume', id, 'go on'], say('ok'))).stderr).toContain('Restored it');
  expect(desk.model.turns.at(-1).all).toContain('remember this');
  expect((await desk.json('status', 'abcdef')).sessionId).toBe(id);
});
