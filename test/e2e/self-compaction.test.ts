import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  addTodo,
  bash,
  briefIn,
  CURRENT,
  call,
  FULL_CONTEXT,
  inOrder,
  OLDEST,
  onEachReleaseInCi,
  openDesk,
  pressUntil,
  readText,
  refuse,
  safeTool,
  say,
  until,
} from '../rig/index.ts';

const PINNED = ['An audit finding must be captured before any edit', 'Never touch `prod` & "co" $HOME'];
const nextAction = (round) => `Edit src/step${round}.ts: rename "a" to \`b\``;
const checkpoint = (round, extra = {}) =>
  safeTool('checkpoint', { task: 'The big rename', nextAction: nextAction(round), ...extra });
const isResume = ({ last, isCompaction }) => !isCompaction && last.includes('[claude-safe]');
const compactions = (desk) => desk.model.turns.filter(({ isCompaction }) => isCompaction);

onEachReleaseInCi('an agent on %s', (version) => {
  it.each([{ clear: false }, { clear: true }])(
    'checkpoints, resets (%o) and resumes three times with no key pressed',
    async ({ clear }) => {
      const round = (n) => [
        checkpoint(n, n === 1 ? { pinned: PINNED, state: { phase: 'two' } } : {}),
        safeTool('compact', { preserve: `keep\nthe design ${n}\x1b`, clear }),
        say(`Pausing ${n}.`),
      ];
      const script = inOrder(
        bash('echo needle-$((20+3))'),
        ...round(1),
        ...round(2),
        ...round(3),
        safeTool('recall', { query: 'needle-23' }),
        say('All three done.'),
      );
      const desk = await openDesk({ version, script });
      const terminal = await desk.launchWithTools();
      await terminal.enter('do the big rename');
      await terminal.see('All three done.');

      const briefs = desk.model.turns.filter(isResume).map(briefIn);
      expect(briefs).toHaveLength(3);
      for (const [index, brief] of briefs.entries()) {
        expect(brief).toContain(`Next action: ${nextAction(index + 1)}\nPinned:\n- ${PINNED.join('\n- ')}\n`);
        expect(brief).toContain('State: {"phase":"two"}');
        expect(brief).toContain('<request>\ndo the big rename\n</request>');
        expect(brief).not.toContain('stale');
        expect(clear ? brief : compactions(desk)[index].last).toContain(`keep\nthe design ${index + 1}`);
      }
      expect(compactions(desk)).toHaveLength(clear ? 0 : 3);
      expect(desk.model.turns.at(-1).last).toMatch(/\[tool result, .*\] needle-23/);
    },
  );

  it("never changes or sends the user's draft", async () => {
    const desk = await openDesk({ version, config: { logLevel: 'debug' } });
    const terminal = await desk.launchWithTools();
    desk.model.script = inOrder(
      safeTool('compact'),
      () => terminal.type('my half-typed draft').then(() => say('Pausing.')),
      say('Resumed.'),
    );
    await terminal.enter('go');
    await terminal.see('Pausing.');
    if (version === OLDEST) {
      // Typing has to wait for the box. Erasing the draft is what lets it go ahead.
      terminal.keys('!');
      await terminal.see('my half-typed draft!');
      // Twenty tries take longer than the quiet that typing waits for.
      expect(await desk.logged('an order waits', 20)).toMatchObject({ isBoxFree: false });
      expect([compactions(desk), terminal.inputLine()]).toEqual([[], 'my half-typed draft!']);
      for (let left = 20; left > 0; left--) {
        terminal.keys('\x7f');
        await until(
          'a backspace',
          () => left === 1 || terminal.inputLine() === 'my half-typed draft!'.slice(0, left - 1).trim(),
        );
      }
    }
    await terminal.see('Resumed.');
    if (version === CURRENT) expect(terminal.inputLine()).toBe('my half-typed draft');
    expect(desk.model.turns.map(({ all }) => all).join()).not.toContain('half-typed');
  });

  it('waits for an open permission dialog, and never answers it', async () => {
    const desk = await openDesk({
      version,
      settings: { permissions: {} },
      script: inOrder(bash('./dangerous'), say('Ran it.'), say('Resumed.')),
    });
    desk.write(join(desk.project, 'dangerous'), '#!/bin/sh\n: >ran\n', 0o755);
    const terminal = await desk.launchWithTools();
    await terminal.enter('go');
    await terminal.see('Do you want to proceed?');
    expect((await desk.safe('compact', '--preserve', 'from the shell')).stdout).toContain('when this turn ends');
    expect((await desk.json('status')).hooks.state).toBe('firing');
    expect(await desk.logged('a compaction was requested')).toMatchObject({ phase: 'waiting' });
    expect(existsSync(join(desk.project, 'ran'))).toBe(false);
    await pressUntil(terminal, '\r', () => !terminal.text().includes('Do you want to proceed?'));
    await terminal.see('Resumed.');
    expect(compactions(desk)[0].last).toContain('from the shell');

    expect(desk.model.turns.findIndex(({ isCompaction }) => isCompaction)).toBe(2);
  });

  it('is told of a failed compaction, and cannot retry for ever', async () => {
    const desk = await openDesk({ version });
    desk.model.script = ({ isCompaction, last }) => {
      if (isCompaction) return refuse('the summary service is down');
      if (last.includes('not tried again')) return say('Giving up.');
      return last.includes('will be compacted') ? say('Pausing.') : safeTool('compact');
    };
    const terminal = await desk.launchWithTools();
    await terminal.enter('go');
    await terminal.see('Giving up.');
    const resumes = desk.model.turns.filter(isResume);
    expect(resumes).toHaveLength(2);
    expect(resumes[0].last).toMatch(/The compaction failed \(.*the summary service is down/);
    await terminal.quit();
    expect(terminal.text()).toMatch(/claude-safe: Compaction failed .* exit and run: claude-safe restore/);
  });

  it("resumes after the user's own /compact only if work is unfinished", async () => {
    const desk = await openDesk({
      version,
      script: inOrder(say('Nothing open.'), checkpoint(1), say('Saved.'), say('Resumed.')),
    });
    const terminal = await desk.launchWithTools();
    await terminal.enter('first');
    await terminal.see('Nothing open.');
    await terminal.enter('/compact');
    await terminal.see('Saved snapshot 1');
    expect(await desk.logged('after a compaction')).toMatchObject({ phase: 'idle' });
    expect(desk.model.turns.filter(isResume)).toEqual([]);

    await terminal.enter('/context-handoff');
    await terminal.see('Saved.');
    expect(desk.model.turns.at(-2).last).toContain('Call the `checkpoint` tool');
    await terminal.enter('/compact');
    await terminal.see('Resumed.');
    expect(briefIn(desk.model.turns.at(-1))).toContain(nextAction(1));
  });

  it('gets reminders, refusals and what we observed, under -p too', async () => {
    const desk = await openDesk({
      version,
      settings: { permissions: { allow: ['Bash', 'Write'] } },
      config: { markers: ['claude-audit-*'], remindAfterFiles: 2 },
    });
    await desk.run(['git', 'init', '-q', '-b', 'feature/x']);
    desk.write(join(desk.project, 'claude-audit-7'), '');
    const write = (name) => call('Write', { file_path: join(desk.project, name), content: 'x' });
    desk.env.CLAUDE_CODE_ENABLE_TODO_TOOLS = '1';
    await desk.print(
      'make two files',
      write('a.txt'),
      write('b.txt'),
      checkpoint(1),
      checkpoint(2, { nextAction: 'continue working' }),
      checkpoint(3, { context: 'x'.repeat(60_000) }),
      safeTool('compact'),
      addTodo,
      write('c.txt'),
      bash('true', FULL_CONTEXT),
      say('done'),
    );
    const answers = desk.model.turns.map(({ last }) => last);
    expect(
      answers.flatMap((text, index) => (text.includes('2 files changed with no checkpoint') ? index : [])),
    ).toEqual([2]);
    expect(answers[4]).toMatch(/too vague.*For example/);
    expect(answers[5]).toMatch(/too large.*previous checkpoint stays/);
    expect(answers[6]).toContain('No such tool available');
    const brief = briefIn(await desk.model.afterCompaction());
    for (const fact of [
      nextAction(1),
      '- 1 file changed: c.txt',
      '## Checkpoint (stale',
      '[pending] Ship it',
      '- c.txt\n- b.txt\n- a.txt',
      'feature/x',
      '?? a.txt',
      '/claude-audit-7',
    ]) {
      expect(brief).toContain(fact);
    }
    expect(readText(join((await desk.json('status')).folder, 'current-task.md'))).toContain(nextAction(1));

    await desk.print('/project-continue', safeTool('recall'), say('ok'));
    expect(desk.model.turns.at(-1).last).toContain(`overtaken: ${nextAction(1)}`);
  });

  it('is reminded once when the context is 70% of the way to compaction', async () => {
    const desk = await openDesk({ version });
    const tokens = { tokens: version === CURRENT ? 330_000 : 125_000 };

    await desk.print(
      'go',
      bash('true'),
      bash('echo one', tokens),
      () => desk.recorded('echo one').then(() => bash('true', tokens)),
      bash('true', tokens),
      say('done'),
    );
    const reminded = desk.model.turns.flatMap(({ last }, index) =>
      /The context is \d+% of the way/.test(last) ? index : [],
    );
    expect(reminded).toHaveLength(1);
    expect(reminded[0]).toBeGreaterThan(1);
  });

  it("runs the user's own hooks around a compaction and a clear", async () => {
    const desk = await openDesk({ version });
    const hook = (name, body) => desk.write(join(desk.home, '.claude/hooks', name), body);
    hook(
      'pre-context-compact.ts',
      `import fs from 'node:fs';\nexport default async (payload: object): Promise<void> => { console.log('noise'); fs.writeFileSync(process.env.HOME + '/pre.json', JSON.stringify(payload)); };`,
    );
    hook(
      'post-context-compact.js',
      'module.exports = async ({ summary, checkpoint }) => "HOOK " + checkpoint.task + " / " + summary.includes("Some work was done");',
    );
    hook('post-context-clear.ts', 'export default async ({ checkpoint }: any) => "CLEARED " + checkpoint.task;');
    desk.model.script = inOrder(
      call('Bash', { command: 'echo ready; sleep 609', description: 'a server', run_in_background: true }),
      checkpoint(1),
      safeTool('compact'),
      say('Pausing.'),
      safeTool('compact', { clear: true }),
      say('Pausing again.'),
    );
    const terminal = await desk.launchWithTools();
    await terminal.enter('go');
    await terminal.see('Your pre-context-compact hook printed: noise');
    await until('both resumes', () => desk.model.turns.filter(isResume).length === 2);
    const [afterCompaction, afterClear] = desk.model.turns.filter(isResume);
    expect(afterCompaction.all).toContain('HOOK The big rename / true');
    expect(briefIn(afterClear)).toContain('CLEARED The big rename');
    const payload = JSON.parse(readText(join(desk.home, 'pre.json')));
    expect(payload).toEqual({
      activeTasks: [{ id: expect.any(String), description: 'a server', status: 'running', output: 'ready\n' }],
      backupDir: join(desk.backups, payload.sessionId),
      sessionId: expect.stringMatching(/^[\w-]{36}$/),
      trigger: 'manual',
    });
  });
});

it('has all seven tools in its first request, at about 1,000 tokens', async () => {
  const desk = await openDesk({ script: inOrder(say('Ready.')) });
  await (await desk.launch('go')).see('Ready.');
  const ours = desk.model.turns[0].body.tools.filter(({ name }) => name.startsWith('mcp__plugin_safe'));
  expect(ours.map(({ defer_loading }) => defer_loading)).toEqual(Array(7).fill(undefined));
  expect(JSON.stringify(ours).length).toBeLessThan(4000);
});
