import { existsSync, readdirSync } from 'node:fs';
import { basename, join } from 'node:path';
import { expect, it } from 'vitest';
import { bash, inOrder, OLDEST, onEachRelease, openDesk, readText, say, until, WIDE } from '../rig/index.ts';

const ECHO = bash('echo "id=$CLAUDE_SESSION_ID;"');
const CHOSEN = '11111111-2222-4333-8444-555555555555';

// Each hook notes the variable beside the id in its own payload.
const noting = [
  { hooks: [{ type: 'command', command: `printf '%s %s\\n' "$CLAUDE_SESSION_ID" "$(cat)" >>"$HOME/hooks.log"` }] },
];
const settings = { hooks: { SessionStart: noting, UserPromptSubmit: noting, PreToolUse: noting, Stop: noting } };

const echoedId = (desk) => /id=([\w-]*);/.exec(desk.model.turns.at(-1).last)[1];
const ids = (desk) => desk.transcripts().map((path) => basename(path, '.jsonl'));

function expectHooksAgree(desk) {
  const lines = readText(join(desk.home, 'hooks.log')).split('\n').filter(Boolean);
  expect(lines.length).toBeGreaterThan(3);
  for (const line of lines) expect(line.slice(0, 36), line).toBe(JSON.parse(line.slice(line.indexOf('{'))).session_id);
}

onEachRelease('CLAUDE_SESSION_ID on %s', (version) => {
  it('is right for a new, a chosen, a continued, a resumed and a forked session', async () => {
    const desk = await openDesk({ version, settings });
    const idUnder = async (...args) => {
      expect(await desk.print([...args, 'go'], ECHO, say('ok'))).toMatchObject({
        exitCode: 0,
        stdout: 'ok',
        stderr: '',
      });
      return echoedId(desk);
    };
    const first = await idUnder();
    expect(ids(desk)).toEqual([first]);
    expect(await idUnder('--session-id', CHOSEN)).toBe(CHOSEN);
    expect(await idUnder('--continue')).toBe(CHOSEN);
    expect(await idUnder('--resume', first)).toBe(first);
    const forked = await idUnder('--resume', first, '--fork-session');
    expect(ids(desk).filter((id) => id !== first && id !== CHOSEN)).toEqual([forked]);
    expectHooksAgree(desk);
    expect((await desk.json('sessions')).map(({ sessionId }) => sessionId).sort()).toEqual(ids(desk).sort());
  });

  it('follows /clear and /resume, in commands and in skills', async () => {
    const desk = await openDesk({
      version,
      settings,
      script: inOrder(ECHO, say('One.'), say('Two.'), ECHO, say('Three.')),
    });
    const skill = '---\nname: whoami\ndescription: x\nallowed-tools: Bash\n---\nid=!`printenv CLAUDE_SESSION_ID`;';
    desk.write(join(desk.home, '.claude/skills/whoami/SKILL.md'), skill.replace('id=!', 'id= !'));
    const terminal = await desk.launch();
    await terminal.enter('first');
    await terminal.see('One.');
    const first = echoedId(desk);

    await terminal.enter('/clear');
    const { sessionId: second } = await desk.liveRun(({ sessionId }) => sessionId !== first);
    await terminal.enter('/whoami');
    await terminal.see('Two.');
    expect(desk.model.turns.at(-1).last).toContain(`id= ${second};`);

    await until('the transcript', () => existsSync(desk.transcripts().find((path) => path.includes(second)) ?? ''));
    await terminal.enter(`/resume ${first}`);
    await desk.liveRun(({ sessionId }) => sessionId === first);
    await terminal.see('One.');
    await terminal.enter('third');
    await terminal.see('Three.');
    expect(echoedId(desk)).toBe(first);
    expectHooksAgree(desk);
  });
});

it('does not follow an old version to the unused session that it names when a resume is cut short', WIDE, async () => {
  const hold = { type: 'command', command: 'touch started; sleep 600' };
  const desk = await openDesk({
    version: OLDEST,
    settings: { hooks: { SessionStart: [{ matcher: 'resume', hooks: [hold] }] } },
  });
  await desk.print(['--session-id', CHOSEN, 'go'], say('ok'));
  const terminal = desk.terminal();
  await terminal.start(['claude-safe', '--resume', CHOSEN]);
  await until('the resume to be under way', () => existsSync(join(desk.project, 'started')));
  await desk.crash('SIGTERM');
  await terminal.exited();
  expect(terminal.screen()).toMatch(new RegExp(`To go on: .*--resume ${CHOSEN}`));
  expect(readdirSync(desk.backups).filter((name) => !name.startsWith('.'))).toEqual([CHOSEN]);
});

it('is not handed on to a plain claude that a command starts, nor taken by our commands for the id of one', async () => {
  const desk = await openDesk({ settings });
  desk.write(join(desk.bin, 'ask'), '#!/bin/sh\nexec claude -p "$1"\n', 0o755);
  await desk.print(
    'outer',
    bash('timeout 100 claude -p inner; echo "outer=$CLAUDE_SESSION_ID;"; claude-safe status --json'),
    ECHO,
    say('Inner done.'),
    bash('ask nested'),
    bash('claude-safe status --json'),
  );
  const [, , inner, outer, , nested] = desk.model.turns.map(({ last }) => last);
  const [{ sessionId }] = await desk.json('sessions');
  expect(inner).toContain('id=;');
  expect(outer).toMatch(new RegExp(`outer=${sessionId};.*"sessionId": "${sessionId}"`, 's'));
  expect(readText(join(desk.home, 'hooks.log'))).toMatch(/^ \{.*"prompt":"inner"/m);
  expect(nested).toMatch(/^Exit code 1/);
});
