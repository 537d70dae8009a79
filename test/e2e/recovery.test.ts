import { cpSync, existsSync, readFileSync, rmSync, truncateSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { crc32, deflateSync } from 'node:zlib';
import { expect, it } from 'vitest';
import {
  bash,
  CURRENT,
  call,
  FULL_CONTEXT,
  filesUnder,
  inOrder,
  OLDEST,
  onEachRelease,
  openDesk,
  readText,
  refuse,
  say,
  subagent,
  toLine,
  until,
  WIDE,
} from '../rig/index.ts';

const rowsOf = (path) => readText(path).split(/(?<=\n)/);
const isMessage = (row) => ['user', 'assistant'].includes(JSON.parse(row).type);

async function deskWithHistory(options) {
  const desk = await openDesk(options);
  await desk.print('remember ALPHA', bash('echo BRAVO-$((1+1))'), say('CHARLIE'));
  const [path] = desk.transcripts();
  return { desk, path, id: basename(path, '.jsonl') };
}

/** What the model is sent when plain Claude Code resumes the session. */
async function resumed(desk, id) {
  desk.model.script = inOrder(say('resumed'));
  expect((await desk.run(['claude', '-p', '--resume', id, 'go on'])).stdout).toBe('resumed');
  return desk.model.turns.at(-1).all;
}

const expectHistory = (request, ...more) =>
  expect(request).toMatch(new RegExp(['ALPHA', 'BRAVO-2', 'CHARLIE', ...more].join('.*'), 's'));

const DAMAGE = {
  truncated: (path) => truncateSync(path, readFileSync(path).indexOf('BRAVO')),
  'replaced by a stub': (path) => writeFileSync(path, toLine({ type: 'custom-title', customTitle: 'stub' })),
  blanked: (path) =>
    writeFileSync(
      path,
      readText(path).replace(/ALPHA|BRAVO|CHARLIE/g, (word) => ' '.repeat(word.length)),
    ),
  'filled with NULs': (path) =>
    writeFileSync(path, readFileSync(path).fill(0, 300, readFileSync(path).indexOf('CHARLIE'))),
};

onEachRelease('a lost transcript on %s', (version) => {
  it('comes back whole, with one command, from each kind of damage', async () => {
    const { desk, path, id } = await deskWithHistory({ version });
    for (const [kind, damage] of Object.entries(DAMAGE)) {
      const before = rowsOf(path).filter(isMessage);
      await desk.json('backup');
      damage(path);
      await desk.json('restore');
      expect(rowsOf(path).filter(isMessage), kind).toEqual(before);
      expectHistory(await resumed(desk, id));
    }
  });

  it('is brought back unasked by --resume and --continue, and other damage gets the command', async () => {
    const { desk, path, id } = await deskWithHistory({ version });
    rmSync(path);
    expect((await desk.print(['--resume', id, 'go on'], say('ok'))).stderr).toContain('was missing. Restored it');
    expectHistory(desk.model.turns.at(-1).all);
    truncateSync(path);
    expect((await desk.print(['--continue', 'DELTA'], say('ok'))).stderr).toContain('was emptied. Restored it');
    expectHistory(desk.model.turns.at(-1).all);

    // The session then goes on from a file that lacks its middle, and restore has to join the two branches.
    writeFileSync(
      path,
      rowsOf(path)
        .slice(
          0,
          rowsOf(path).findIndex((row) => isMessage(row) && row.includes('CHARLIE')),
        )
        .join(''),
    );
    expect((await desk.print(['--resume', id, 'ECHO'], say('ok'))).stderr).toContain(`run: claude-safe restore ${id}`);
    await desk.json('restore');
    expectHistory(await resumed(desk, id), 'DELTA', 'ECHO');
  });

  it('is joined to what was written after a deletion in mid-session', async () => {
    const desk = await openDesk({ version });
    const main = inOrder(
      bash('echo BRAVO-$((1+1))'),
      (turn) => subagent(turn, 'side', 'JOB', { run_in_background: false }),
      say('CHARLIE'),
    );
    desk.model.script = (turn) => {
      if (!turn.all.includes('ALPHA')) return say('side report');
      if (turn.last.includes('one more')) return say('FOXTROT');
      return turn.last.includes('DELTA') ? say('ECHO') : main(turn);
    };
    const terminal = await desk.launch();
    await terminal.enter('remember ALPHA');
    await desk.recorded('CHARLIE');
    const [path] = desk.transcripts();
    // Newer versions run the subagent in the background, and take one more turn for its report.
    if (version === CURRENT) await desk.model.turn(({ last }) => last.includes('side report'));
    await terminal.enter('one more');
    await desk.recorded('FOXTROT');
    await until('the mirror', async () => (await desk.safe('search', 'FOXTROT')).stdout.includes('assistant'));
    const before = rowsOf(path).filter(isMessage);
    const id = basename(path, '.jsonl');
    rmSync(path);
    rmSync(path.replace('.jsonl', '/subagents'), { recursive: true });
    await terminal.enter('DELTA');
    await terminal.see('ECHO');
    expect(await desk.safe('restore')).toMatchObject({
      exitCode: 1,
      stderr: expect.stringContaining('is open in process'),
    });
    await terminal.quit();
    expect(terminal.text()).toMatch(new RegExp(`transcript was deleted.* claude-safe restore ${id}`));
    expect(await desk.json('sessions')).toMatchObject([{ health: 'damaged' }]);

    const after = rowsOf(path).filter(isMessage);
    await desk.json('restore');
    expect(rowsOf(path).filter(isMessage)).toEqual([...before, ...after]);
    expect(filesUnder(path.replace('.jsonl', '/subagents')).map(readText).join()).toContain('side report');
    expectHistory(await resumed(desk, id), 'DELTA', 'ECHO');
  });

  it('is repaired when an oversized image blocks both resume and /compact', async () => {
    const desk = await openDesk({ version });
    const image = desk.write(join(desk.project, 'shot.png'), solidPng(64));
    await desk.print('remember ALPHA', call('Read', { file_path: image }), bash('echo BRAVO-$((1+1))'), say('CHARLIE'));
    const [path] = desk.transcripts();
    const id = basename(path, '.jsonl');
    desk.model.script = (turn) =>
      JSON.stringify(turn.body).includes('"type":"image"')
        ? refuse('image dimensions exceed max allowed size for many-image requests: 2000 pixels')
        : undefined;
    await desk.safe('-p', '--resume', id, '/compact');
    rmSync(path);

    const snapshot = (await desk.json('snapshots')).find(({ reason }) => reason === 'pre-compact');
    const { repairs } = await desk.json('restore', '--snapshot', snapshot.id, '--repair');
    const saved = repairs.find(({ kind }) => kind === 'image').detail.replace('saved as ', '');
    expect(readFileSync(saved).subarray(1, 4).toString()).toBe('PNG');
    expect(readText(path)).not.toContain(readFileSync(saved).toString('base64'));
    const seen = desk.model.turns.length;
    expect((await desk.safe('-p', '--resume', id, 'go on')).stdout).toBe('Nothing more.');
    expectHistory(desk.model.turns[seen].all);
    expect(desk.model.turns[seen].all).toContain(saved);
    await desk.safe('-p', '--resume', id, '/compact');
    expect(await resumed(desk, id)).toContain('Some work was done.');
  });

  it('is repaired of torn lines, half characters, unpaired tools and broken links', async () => {
    const { desk, path, id } = await deskWithHistory({ version });
    await desk.print(['--continue', 'DELTA'], bash('echo lost-result'), say('ECHO'));
    const isLostResult = (row) => JSON.parse(row).type === 'user' && row.includes('lost-result');
    const broken = rowsOf(path).map((row) =>
      isLostResult(row) ? `${row.slice(0, 100)}\n` : row.replace('"BRAVO-2"', '"BRAVO-2\\ud83d"'),
    );
    // As a session that was damaged before we ever saw it.
    rmSync(desk.backups, { recursive: true });
    writeFileSync(path, broken.join(''));
    expect((await desk.safe('restore')).stdout).toMatch(/loads \d of its \d+ messages.*--repair fixes them/s);
    const { repairs, replaced } = await desk.json('restore', '--repair');
    expect(new Set(repairs.map(({ kind }) => kind))).toEqual(
      new Set(['lone-surrogate', 'unpaired-tool', 'torn-line', 'broken-parent']),
    );
    const request = await resumed(desk, id);
    expectHistory(request, 'DELTA', 'whose result was lost', 'ECHO');
    expect(request.isWellFormed()).toBe(true);
    await desk.json('restore', '--snapshot', replaced.snapshot, '--to', 'original.jsonl');
    expect(readText(join(desk.project, 'original.jsonl'))).toBe(broken.join(''));
  });
});

it('undoes a compaction that took an error for its summary', WIDE, async () => {
  const { desk, id } = await deskWithHistory({ version: OLDEST });
  desk.model.script = () => refuse('image dimensions exceed max allowed size for many-image requests: 2000 pixels');
  const { stderr } = await desk.safe('-p', '--resume', id, '/compact');
  const [, advice] = /took the error for the summary.* run: claude-safe (.*)/.exec(stderr);
  expect((await desk.json('status')).failedCompaction).toContain('dimension limit');
  await desk.json(...advice.split(' '));
  expectHistory(await resumed(desk, id));
  expect((await desk.json('status')).failedCompaction).toBe(null);
});

it('restores on another machine from a copy of the session folder alone', async () => {
  const { desk, id } = await deskWithHistory();
  const other = await openDesk({ projectName: 'elsewhere' });
  cpSync(join(desk.backups, id), join(other.root, 'usb', id), { recursive: true });
  await desk.close();
  await other.json('restore', join(other.root, 'usb', id));
  expectHistory(await resumed(other, id));
});

it.each([
  [CURRENT, ['--bare'], {}],
  [CURRENT, ['--safe-mode'], {}],
  [OLDEST, [], { disableAllHooks: true }],
])('mirrors, and notices a compaction, with hooks off (%s %j %j)', async (version, flags, settings) => {
  const desk = await openDesk({ version, settings });
  await desk.run(['claude', '-p', 'an earlier turn']);
  const { stderr } = await desk.print(
    [...flags, '--continue', 'go'],
    bash('echo BRAVO-$((1+1))', FULL_CONTEXT),
    say('done'),
  );
  expect(stderr).toContain('Our hooks were off');
  const snapshot = (await desk.json('snapshots')).find(({ reason }) => reason === 'pre-compact');
  const transcript = readFileSync(desk.transcripts()[0]);
  expect(snapshot.bytes).toBe(transcript.lastIndexOf('\n', transcript.indexOf('compact_boundary')) + 1);
  expect((await desk.json('status')).compactionCount).toBe(1);
});

it('follows the transcript into a worktree', async () => {
  const desk = await openDesk({ settings: { permissions: { allow: ['Bash', 'EnterWorktree'] } } });
  await desk.run([
    'sh',
    '-c',
    'git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first',
  ]);
  const written = () => until('the transcript', () => desk.transcripts().length > 0);
  const { stderr } = await desk.print(
    'ALPHA',
    () => written().then(() => call('EnterWorktree', { name: 'side' })),
    bash('echo BRAVO'),
    say('CHARLIE'),
  );
  const [path] = desk.transcripts();
  expect(path).toContain('worktrees-side');
  expect(stderr).toBe('');
  const { file, bytes } = (await desk.json('snapshots', basename(path, '.jsonl'))).at(-1);
  expect(readFileSync(file).subarray(0, bytes).toString()).toBe(readText(path));
});

it('stores nothing of a session under --no-session-persistence', async () => {
  const desk = await openDesk();
  expect(await desk.print(['--no-session-persistence', 'secret'], bash('true', FULL_CONTEXT), say('ok'))).toMatchObject(
    { stdout: 'ok', stderr: '' },
  );
  expect(existsSync(desk.backups)).toBe(false);
});

function solidPng(side) {
  const word = (number) => Buffer.from(number.toString(16).padStart(8, '0'), 'hex');
  const chunk = (type, data) =>
    Buffer.concat([word(data.length), Buffer.from(type), data, word(crc32(Buffer.concat([Buffer.from(type), data])))]);
  const header = Buffer.concat([word(side), word(side), Buffer.from([8, 0, 0, 0, 0])]);
  const pixels = deflateSync(Buffer.alloc(side * (side + 1)));
  return Buffer.concat([
    Buffer.from('89504e470d0a1a0a', 'hex'),
    chunk('IHDR', header),
    chunk('IDAT', pixels),
    chunk('IEND', Buffer.alloc(0)),
  ]);
}
