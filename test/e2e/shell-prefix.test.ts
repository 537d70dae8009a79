import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { background, bash, inOrder, onEachRelease, openDesk, readText, say, until } from '../rig/index.ts';

const canSandbox =
  spawnSync('bwrap', ['--unshare-all', '--ro-bind', '/', '/', '--proc', '/proc', 'true']).status === 0 &&
  existsSync('/usr/bin/socat');
const PROBE =
  'echo "<zsh=$ZSH_VERSION bash=$BASH_VERSION $PWD $SHLVL $(($(ps -o pgid= -p $$) - $$)) $(ls /dev/fd | grep -x [789]) $(grep -s ^SigIgn /proc/self/status) stdin=$(cat) $(printenv | grep -c odd.name)>"; cd sub; exit 5';

onEachRelease('the shell prefix on %s', (version) => {
  it.for(['/bin/bash', '/bin/zsh'])('leaves a foreground command in %s as it was', async (shell, { skip }) => {
    skip(!existsSync(shell));
    const desk = await openDesk({ version, env: { SHELL: shell, 'odd.name': '1' } });
    desk.write(join(desk.project, 'sub/file'), '');
    desk.write(join(desk.home, '.zshrc'), '');
    const results = [];
    for (const program of ['claude', 'claude-safe']) {
      desk.model.script = inOrder(bash('cd sub'), bash(PROBE), say('ok'));
      await desk.run([program, '-p', 'go']);
      results.push(/Exit code 5.*>/s.exec(desk.model.turns.at(-1).last.split('<system-reminder>')[0])[0].split('>')[0]);
    }
    expect(results[1]).toBe(results[0]);
    expect(results[1]).toMatch(shell === '/bin/zsh' ? /zsh=\d/ : /bash=\d/);
  });

  it('leaves an exclamation mark in a command and in a hook as it was', async () => {
    const command = "[ ! -e 'nothing' ] && echo ran >hook.log";
    const desk = await openDesk({
      version,
      settings: { hooks: { Stop: [{ hooks: [{ type: 'command', command }] }] } },
    });
    await desk.print('go', bash('[ ! -e nothing ] && echo hi!'), say('ok'));
    expect(desk.model.turns.at(-1).last).toMatch(/^hi!/);
    expect(readText(join(desk.project, 'hook.log'))).toBe('ran\n');
  });

  it("still runs the user's own prefix, and starts an MCP server with its arguments intact", async () => {
    const desk = await openDesk({ version });
    const server = desk.write(
      join(desk.root, 'my server'),
      '#!/bin/bash\nprintf "[%s]" "$@" "$(printenv API-KEY)" >"$HOME/server.log"\n',
      0o755,
    );
    const config = {
      mcpServers: { mine: { command: server, env: { 'API-KEY': 'kept' }, args: ['two words', "it's $HOME; `x`"] } },
    };
    await desk.print(['go', '--mcp-config', JSON.stringify(config)], say('ok'));
    expect(readText(join(desk.home, 'server.log'))).toBe("[two words][it's $HOME; `x`][kept]");

    const prefix = desk.write(join(desk.root, 'theirs'), '#!/bin/sh\nTHEIRS=$1 exec bash -c "$2"\n', 0o755);
    desk.env.CLAUDE_CODE_SHELL_PREFIX = `${prefix} -x`;
    await desk.print('go', background('echo "kept$THEIRS"'), bash('echo "fore$THEIRS"'), say('ok'));
    expect(desk.model.turns.at(-1).all).toContain('fore-x');
    const [task] = await desk.json('tasks', 'list');
    await desk.safe('tasks', 'wait', task.id);
    expect(task.kept).toBe(true);
    expect((await desk.safe('tasks', 'output', task.id)).stdout).toBe('kept-x');
  });

  it("sets CLAUDE_SESSION_ID even where Claude Code's settings replace the prefix", async () => {
    const desk = await openDesk({ version });
    const prefix = desk.write(join(desk.root, 'theirs'), '#!/bin/sh\nTHEIRS=yes exec bash -c "$1"\n', 0o755);
    desk.write(join(desk.project, '.claude/settings.json'), { env: { CLAUDE_CODE_SHELL_PREFIX: prefix } });
    await desk.print('first', say('ok'));
    await desk.print(['--continue', 'second'], bash('echo "$THEIRS:$CLAUDE_SESSION_ID"'), say('ok'));
    expect(desk.model.turns.at(-1).last).toContain(`yes:${(await desk.json('status')).sessionId}`);
  });

  it.skipIf(!canSandbox)('leaves a sandboxed command in its sandbox, and tracks it', async () => {
    const command = 'touch "$HOME/escaped"; echo "sandbox=$SANDBOX_RUNTIME"; sleep 608';
    const desk = await openDesk({
      version,
      settings: { sandbox: { enabled: true } },
      script: inOrder(background(command), say('Started.')),
    });
    const terminal = await desk.launch();
    await terminal.enter('go');
    await terminal.see('Started.');
    const [task] = await desk.json('tasks', 'list');
    expect(task).toMatchObject({ status: 'running', kept: false });
    await until('its output', async () => (await desk.safe('tasks', 'output', task.id)).stdout.includes('sandbox=1'));
    expect(existsSync(join(desk.home, 'escaped'))).toBe(false);
    expect(await desk.json('tasks', 'stop', task.id)).toMatchObject([{ status: 'stopped', survivors: [] }]);
    expect(desk.processes().map((process) => process.command)).not.toContain('sleep 608');
  });
});
