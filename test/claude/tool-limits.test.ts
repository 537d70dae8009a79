import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, symlinkSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, it, onTestFinished } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { isClaudeProgram } from '../../src/claude/cli/program.ts';
import { argumentsOf } from '../../src/system/process/arguments.ts';
import { portableSource } from '../../src/system/process/portable-source.ts';
import { nativeSource } from '../../src/system/process/table.ts';
import { scratchDir } from '../rig/index.ts';

it.each([
  [[], 'project'],
  [['--tools=default'], 'project'],
  [['--allowedTools', 'Bash'], 'project'],
  [['-p', '--', '--tools'], 'project'],
  [['--tools', ''], 'nothing'],
  [['--tools='], 'nothing'],
  [['--tools', 'Bash', 'Read'], 'session'],
  [['--disallowed-tools=Bash'], 'session'],
  [['-p', '--allowedTools', 'Read'], 'session'],
  [['--input-format', 'stream-json', '--allowedTools=Read'], 'session'],
  [['--permission-mode', 'dontAsk'], 'session'],
  [['--permission-prompt-tool=stdio', '--tools=default'], 'session'],
  [['--restricted'], 'session'],
])('lets our tools under %j reach: %s', (args, reach) => {
  expect(describeInvocation(args).reach).toBe(reach);
});

it.each([
  ['native', nativeSource],
  ['portable', portableSource],
])('finds an empty list of tools in the %s process table', async (_, source) => {
  for (const args of [
    ['--tools', '', '--verbose'],
    ['--verbose', '--tools', ''],
    ['-p', 'be quick -- and careful', '--tools', ''],
  ]) {
    const child = spawn('/bin/sh', ['-c', 'echo; read line', ...args]);
    onTestFinished(() => child.kill());
    // The kernel lists a program's arguments only some moments after it has been spawned.
    await once(child.stdout, 'data');
    expect(describeInvocation(await argumentsOf(child.pid, source)).reach).toBe('nothing');
  }
});

it('takes a first argument for Claude Code only if it is the path of one', () => {
  const dir = scratchDir();
  const file = (name, mode = 0o755, text = '') => {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), text, { mode });
    return join(dir, name);
  };
  file('claude-code/package.json', 0o644, '{"version": "2.1.59"}');
  symlinkSync(file('claude/versions/2.1.358'), join(dir, 'latest'));
  const programs = [file('native-binary/claude'), file('claude-code/cli.js'), join(dir, 'latest')];
  const prompts = [
    file('deploy.sh'),
    file('other/cli.js'),
    file('notes/claude', 0o644),
    join(dir, 'claude'),
    'claude',
    '/compact',
    `/${'x'.repeat(5000)}`,
  ];
  expect([...programs, ...prompts].filter(isClaudeProgram)).toEqual(programs);
});
