import { existsSync, readdirSync, rmSync, utimesSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  FULL_CONTEXT,
  filesUnder,
  inOrder,
  kill,
  OLDEST,
  OVERLOADED,
  openDesk,
  pressUntil,
  readText,
  safeTool,
  say,
  until,
  WIDE,
} from '../rig/index.ts';

const WAIT = 'echo began-$((1+1)); until [ -e go ]; do sleep 0.05; done; exit 3';
const supervisors = (desk) => desk.processes().filter(({ command }) => command.includes('claude-safe supervisor'));
const inBackground = (desk, matches = () => true) => desk.liveRun((run) => run.isBackground && matches(run));

async function stop(desk, sessionId) {
  await desk.run(['claude', 'stop', sessionId.slice(0, 8)]);
  await until('its supervisor to end', async () => !(await desk.json('status', sessionId)).live);
}

it("protects --bg under plain claude's daemon, through a compaction and a kill of its worker", async () => {
  const desk = await openDesk();
  await desk.run(['claude', '--bg', 'a plain one']);
  await desk.recorded('Nothing more.');
  desk.model.script = inOrder(
    background(WAIT),
    bash('echo "<$CLAUDE_SESSION_ID>"'),
    bash('true', FULL_CONTEXT),
    say('Before the kill.'),
  );
  const dir = join(desk.root, 'D');
  desk.write(join(desk.home, '.claude/hooks/post-context-compact.ts'), 'export default () => "from my hook";');
  expect(await desk.safe('--backup-dir', dir, '--bg', 'my request')).toMatchObject({
    exitCode: 0,
    stderr: expect.not.stringContaining('claude-safe'),
  });
  const { sessionId, claude } = await inBackground(desk);
  expect(briefIn(await desk.model.afterCompaction())).toMatch(/my request.*from my hook/s);
  expect(desk.model.turns[1].tools).toContain('mcp__plugin_safe_tools__recall');
  expect(desk.model.turns[3].last).toContain(`<${sessionId}>`);
  await desk.recorded('Before the kill.');
  expect(await desk.json('sessions')).toMatchObject([
    { sessionId, background: true, health: 'ok', folder: join(dir, sessionId) },
  ]);

  const [task] = await desk.json('tasks');
  desk.model.script = inOrder(safeTool('task_output', { id: task.id }), say('Read it.'));
  kill(claude.pid);
  await inBackground(desk, (run) => run.claude.pid !== claude.pid);
  desk.write(join(desk.project, 'go'), '');
  const read = await desk.model.turn(({ last }) => last.includes('began-2'));
  expect(briefIn(read)).toMatch(/on resuming.*my request/s);
  await desk.model.turn(({ all }) => all.includes('failed, exit code 3'));
  await desk.recorded('Read it.');

  await stop(desk, sessionId);
  await until('no supervisor to be left', () => supervisors(desk).length === 0);
  const path = desk.transcripts().find((each) => each.includes(sessionId));
  rmSync(path);
  await desk.json('restore', sessionId);
  expect(readText(path)).toMatch(/my request.*Read it\./s);
  expect(filesUnder(desk.backups)).toEqual([]);
});

it.each([
  ['/background', (terminal) => terminal.enter('/background').then(() => terminal.exited())],
  ['the left arrow', (terminal, desk) => pressUntil(terminal, '\x1b[D', () => supervisors(desk).length > 0)],
])('follows a move by %s as one piece of work, with the true exit code', async (_, move) => {
  const script = inOrder(
    safeTool('checkpoint', { task: 'Port it', nextAction: 'Edit a.rs' }),
    bash('true', FULL_CONTEXT),
    background(WAIT),
    say('Started.'),
    say('Heard.'),
  );
  const desk = await openDesk({ script });
  const terminal = await desk.launchWithTools();
  await terminal.enter('my first request');
  await terminal.see('Started.');
  await terminal.idle();
  const old = (await desk.liveRun()).sessionId;
  await move(terminal, desk);
  const { sessionId } = await inBackground(desk);
  // The proxy would have given up on its parent by now.
  const since = Date.now();
  await until('two looks of the proxy', () => Date.now() - since > 2500);
  expect(desk.model.turns.at(-1).all).not.toContain('<task-notification>');
  desk.write(join(desk.project, 'go'), '');
  const heard = await desk.model.turn(({ last }) => last.includes('<task-notification>'));
  expect(heard.last).toContain('failed, exit code 3');
  expect(heard.all).not.toContain('exit code -1');
  expect(briefIn(heard)).toMatch(/on resuming.*Edit a\.rs.*my first request/s);
  await desk.recorded('Heard.');
  expect(await desk.json('sessions')).toMatchObject([
    { sessionId, parts: [old, sessionId], background: true, health: 'ok' },
  ]);
  expect(readdirSync(desk.backups)).toHaveLength(2);
  expect(await desk.json('show', old)).toMatchObject({
    sessionId,
    compactions: [{}],
    requests: [{ text: 'my first request' }],
  });
  expect(await desk.json('search', 'Started.')).toHaveLength(1);
  expect((await desk.journal(old)).at(-1)).toMatchObject({ reason: 'moved' });
});

it('finds the conversation of a session that was moved and stopped before its next prompt', async () => {
  const desk = await openDesk({ script: inOrder(say('Ready.')) });
  const terminal = await desk.launch();
  await terminal.enter('my first request');
  await desk.recorded('Ready.');
  await terminal.idle();
  const { sessionId: old, supervisor: viewer } = await desk.liveRun();
  await pressUntil(terminal, '\x1b[D', () => supervisors(desk).length > 0);
  const { sessionId } = await inBackground(desk);
  await pressUntil(terminal, '\x03', () => !desk.processes().some(({ pid }) => pid === viewer.pid));
  await stop(desk, sessionId);
  const transcript = desk.transcripts().find((path) => path.includes(old));

  expect(await desk.json('backup')).toMatchObject([{ sessionId: old }]);
  rmSync(transcript);
  expect(await desk.json('restore', sessionId)).toMatchObject({ sessionId: old, changed: true });
  const recall = ({ all }) => say(all.includes('my first request') ? 'Known.' : 'Lost.');
  rmSync(transcript);
  // --continue has to pass over the new file, however fresh, to find what was lost.
  for (const path of desk.transcripts()) utimesSync(path, new Date(), new Date());
  for (const args of [['--continue'], ['--resume', old], ['--resume', sessionId]]) {
    const { stdout, stderr } = await desk.print([...args, 'go on'], recall);
    expect(stdout, `${args.join(' ')}: ${stderr}`).toBe('Known.');
  }
});

it("keeps two launches' settings apart, and is a pure pass-through for plain claude, under a daemon of ours", async () => {
  const probe = 'echo "<$(env | grep -c -e ^CLAUDE_SAFE -e ^CLAUDE_SESSION_ID -e SHELL_PREFIX)>"';
  const desk = await openDesk({ script: inOrder(say('Ready.')) });
  const terminal = await desk.launch();
  await terminal.enter('get ready');
  await terminal.see('Ready.');
  await terminal.idle();
  await terminal.enter('/background');
  await terminal.exited();
  await inBackground(desk);

  desk.model.script = inOrder(bash(probe), say('Plain.'));
  await desk.run(['claude', '--bg', 'a plain one']);
  await desk.recorded('Plain.');
  expect(desk.model.turns.at(-1).last).toContain('<0>');
  expect(await desk.json('sessions')).toHaveLength(1);

  desk.model.script = inOrder(
    OVERLOADED,
    OVERLOADED,
    OVERLOADED,
    OVERLOADED,
    background('tail -f /dev/null'),
    say('Second.'),
  );
  await desk.safe('--no-keep-tasks', '--keep-going', '--backup-dir=other', '--bg', 'a second launch');
  await desk.recorded('Second.');
  const [task] = await desk.json('tasks');
  expect([task.kept, (await desk.json('status', task.sessionId)).folder]).toEqual([
    false,
    join(desk.project, 'other', task.sessionId),
  ]);

  // A supervisor that is killed is started again, and until then nothing is called ok.
  const { supervisor } = await inBackground(desk, (run) => run.sessionId === task.sessionId);
  kill(supervisor.pid, 'SIGSTOP');
  expect((await desk.json('status', task.sessionId)).health).toBe('unprotected');
  kill(supervisor.pid);
  await until(
    'a new supervisor',
    () => supervisors(desk).length === 2 && supervisors(desk).every(({ pid }) => pid !== supervisor.pid),
  );
  await until('it to be saved again', async () => (await desk.json('status', task.sessionId)).health === 'ok');
});

it('protects a session dispatched from agent view, and one in tmux', async ({ skip }) => {
  skip(!existsSync('/usr/bin/tmux'));
  const desk = await openDesk();
  desk.env.TMUX_TMPDIR = desk.tmp;
  await desk.run([
    'sh',
    '-c',
    'git init -q && git -c user.name=t -c user.email=t@example.com commit -q --allow-empty -m first',
  ]);
  const view = desk.terminal();
  await view.launch(['claude-safe', 'agents']);
  await view.enter('a dispatched one');
  await desk.model.turn(({ all }) => all.includes('a dispatched one'));
  await desk.terminal().start(['claude-safe', '-w', 'tree', '--tmux', 'one in tmux']);
  await desk.model.turn(({ all }) => all.includes('one in tmux'));
  await until(
    'both to be saved',
    async () => (await desk.json('sessions')).filter(({ health, live }) => live && health === 'ok').length === 2,
  );
});

it('says so where it cannot follow', WIDE, async () => {
  const desk = await openDesk({ version: OLDEST });
  expect((await desk.safe('--cloud', 'x')).stderr).toContain('cannot follow');
  expect((await desk.safe('--bg', 'x')).stderr).toContain('is not protected there');
});
