import { join } from 'node:path';
import { expect, it } from 'vitest';
import {
  background,
  bash,
  briefIn,
  call,
  FULL_CONTEXT,
  filesUnder,
  inOrder,
  onEachRelease,
  openDesk,
  PROJECT_ROOT,
  pressUntil,
  readText,
  safeTool,
  say,
  toLine,
  until,
} from '../rig/index.ts';

const example = (name) =>
  new RegExp(`\`\`\`\\w+\\n// ~/.claude/${name}\\n(.*?)\`\`\``, 's').exec(
    readText(join(PROJECT_ROOT, 'docs/agent.md')),
  )[1];

onEachRelease('the brief on %s', (version) => {
  it('has the task, both rules and both ends of a trace after 28 acknowledgements', async () => {
    const desk = await openDesk({
      version,
      script: ({ isCompaction }) => (isCompaction ? undefined : say('My last words.')),
    });
    const trace = [
      'TypeError: first',
      ...Array.from({ length: 400 }, (_, n) => `  at frame${n} (file.js:${n})`),
      'the last frame',
    ].join('\n');
    const prompts = [
      'hi',
      'Port the parser to Rust',
      'Never push to main',
      'Keep the API as it is',
      trace,
      ...Array(14).fill(['ok', 'continue']).flat(),
      '/compact',
      'next',
    ];
    const run = desk.run(
      ['claude-safe', '-p', '--verbose', '--input-format=stream-json', '--output-format=stream-json'],
      { input: undefined, stdin: 'pipe' },
    );
    const send = () =>
      prompts.length > 0
        ? run.stdin.write(toLine({ type: 'user', message: { role: 'user', content: prompts.shift() } }))
        : run.stdin.end();
    send();
    for await (const line of run) if (JSON.parse(line).type === 'result') send();
    expect(briefIn(await desk.model.afterCompaction())).toMatch(
      /- hi\n- Port the parser to Rust\n- Never push to main\n- Keep the API as it is\n.*TypeError: first.*cut; recall.*the last frame.*- ok \(14 times\).*continue\n<\/request> \(14 times\).*My last words/s,
    );
  });

  it('has what was typed in mid-turn and in dialogs, the plan, and what the agent asked to keep', async () => {
    const question = {
      question: 'Which db?',
      header: 'DB',
      multiSelect: false,
      options: ['Postgres', 'SQLite'].map((label) => ({ label, description: label })),
    };
    const script = inOrder(
      bash('./wait'),
      call('AskUserQuestion', { questions: [question] }),
      ({ all, system }) =>
        call('Write', { file_path: /\/\S+\/plans\/\S+\.md/.exec(all + system)[0], content: 'the plan' }),
      call('ExitPlanMode', {}),
      call('ExitPlanMode', {}),
      safeTool('compact', { preserve: 'Keep\n  THIS $& word for word' }, FULL_CONTEXT),
      say('Resetting.'),
    );
    const desk = await openDesk({ version, script, settings: { permissions: { allow: ['Bash(./wait)'] } } });
    desk.write(join(desk.project, 'wait'), '#!/bin/sh\ntouch began; until [ -e go ]; do sleep 0.05; done\n', 0o755);
    const terminal = await desk.launchWithTools('--permission-mode=plan');
    await terminal.enter('my request');
    await desk.model.turn(() => true);
    await until('the command', () => filesUnder(desk.project).some((path) => path.endsWith('began')));
    await terminal.enter('typed meanwhile');
    await desk.recorded('typed meanwhile');
    desk.write(join(desk.project, 'go'), '');
    await terminal.see('Which db?');
    await pressUntil(terminal, '\r', () => desk.model.turns.length > 2);
    await pressUntil(terminal, '\x1b[B', () => /❯ \d\. (Tell|Type)/.test(terminal.text()));
    terminal.keys('add tests');
    await terminal.see('add tests');
    await pressUntil(terminal, '\r', () => desk.model.turns.length > 4);
    await pressUntil(terminal, '\x1b[B', () => /❯ \d\. Yes, manually/.test(terminal.text()));
    await pressUntil(terminal, '\r', () => desk.model.turns.length > 5);
    const brief = briefIn(await desk.model.afterCompaction());
    expect(brief).toContain('Keep\n  THIS $& word for word');
    expect(brief).toMatch(
      /- my request\n- typed meanwhile\n- .*Which db\? → Postgres\n- .*add tests\n<request>\nApproved the plan in \S+\/plans\/\S+\.md/,
    );
  });

  it('runs the hooks of docs/agent.md as printed', async () => {
    const desk = await openDesk({ version, settings: JSON.parse(example('settings.json')) });
    for (const name of ['pre-context-compact', 'post-context-compact', 'post-context-clear'])
      desk.write(join(desk.home, `.claude/hooks/${name}.ts`), example(`hooks/${name}.ts`));
    desk.write(join(desk.home, '.claude/reminder.md'), 'My own reminder.');
    desk.model.script = inOrder(background('echo out-$((1+1)); tail -f /dev/null'), say('Started.'));
    const terminal = await desk.launch();
    await terminal.enter('my request');
    await terminal.see('Started.');
    await until('its output', async () => (await desk.safe('search', 'out-2')).stdout.includes('output of command'));
    await terminal.enter('/compact');
    await terminal.see('Compacted');
    await terminal.enter('after the compaction');
    expect((await desk.model.turn(({ last }) => last.includes('after the compaction'))).all).toMatch(
      /^(?=.*My own reminder)(?=.*1 tasks were saved)/s,
    );
    expect(
      filesUnder(desk.backups)
        .filter((path) => path.includes('/outputs/'))
        .map(readText),
    ).toEqual([expect.stringContaining('out-2')]);
    await terminal.idle();
    await terminal.enter('/clear');
    await desk.logged('entered a session', 2);
    await terminal.enter('after the clear');
    expect((await desk.model.turn(({ last }) => last.includes('after the clear'))).all).toMatch(
      /^(?=.*My own reminder)(?=.*The context was cleared \(manual\))/s,
    );
  });
});

it('has our tools in the first request of a prompt on the command line, and tells of unfinished work', async () => {
  const desk = await openDesk();
  await desk.print('work', safeTool('checkpoint', { task: 'Port it', nextAction: 'Edit a.rs' }), say('ok'));
  await desk.launch('do this');
  const turn = await desk.model.turn(({ last }) => last.includes('do this'));
  expect(turn.tools.filter((name) => name.includes('safe'))).toHaveLength(7);
  expect(briefIn(turn)).toContain('unfinished work: "Port it"');

  const file = desk.write(join(desk.project, 'current-task.md'), '## Quick Recovery\n\n## Mine\nkept\n');
  const { sessionId } = (await desk.json('sessions')).at(-1);
  await desk.json('checkpoint', sessionId, '--file');
  expect(readText(file)).toMatch(/Edit a\.rs.*## Mine\nkept/s);
  desk.write(join(desk.home, '.claude/settings.json'), { hooks: { PostCompact: [], PostClear: [] } });
  expect((await desk.safe('check')).stdout).toMatch(/PostCompact.*SessionStart.*PostClear.*post-context-clear/s);
});
