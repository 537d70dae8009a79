import { join } from 'node:path';
import { expect, it } from 'vitest';
import { countValues, describeInvocation, isKnownFlag } from '../../src/claude/cli/arguments.ts';
import { COMMANDS } from '../../src/cli/commands/index.ts';
import { CURRENT, fakeClaude, onEachRelease, openDesk, readText, say } from '../rig/index.ts';

onEachRelease('the arguments of %s', (version) => {
  it('agree with our tables, and no command of ours has the name of one of its own', async () => {
    const desk = await openDesk({ version });
    const [options, commands] = (await desk.run(['claude', '--help'])).stdout.split('\nCommands:');
    const flags = [...options.matchAll(/^ {2}((?:-[\w-]+(?:, )?)+)( [<[]\S+)?/gm)];
    expect(flags.length).toBeGreaterThan(30);
    for (const [, names, value = ''] of flags) {
      for (const name of names.split(', ')) {
        // The oldest version let this one take several. Its further values are then words that we ask about.
        const takesMany = value.includes('...') && name !== '--plugin-dir';
        const takes = { ofWords: value ? 1 + takesMany : 0, ofFlags: Number(value.includes('<')) };
        const counted = { ofWords: countValues([name, 'a', 'b'], 0), ofFlags: countValues([name, '--a'], 0) };
        expect({ name, isKnown: isKnownFlag(name), ...counted }).toEqual({ name, isKnown: true, ...takes });
      }
    }
    const names = [...commands.matchAll(/^ {2}([a-z][\w|-]*)/gm)].flatMap(([, all]) => all.split('|'));
    expect(names).toContain('mcp');
    expect(names.filter((name) => describeInvocation([name]).mode === 'session' || name in COMMANDS)).toEqual([]);
  });

  it('mean what they mean without us', async () => {
    const desk = await openDesk({ version, script: () => say('a prompt') });
    for (const args of [
      ['bridge'],
      ['--verbose', 'mcp', 'list'],
      ['-p', 'mcp', 'list'],
      ['--environment', 'x', '-p', 'go'],
      ['-p', 'go', '--model'],
    ]) {
      const results = await Promise.all(['claude', 'claude-safe'].map((program) => desk.run([program, ...args])));
      const [plain, ours] = results.map(({ stdout, stderr, exitCode }) => ({ args, stdout, stderr, exitCode }));
      const notice =
        args[0] === '--environment'
          ? 'claude-safe: This session runs where claude-safe cannot follow, so nothing of it is protected.\n'
          : '';
      expect(ours).toEqual({ ...plain, stderr: notice + plain.stderr });
    }
    // Newer versions take "mcp" after -p for a prompt, and then it is a session like any other.
    expect(await desk.json('sessions')).toHaveLength(version === CURRENT ? 1 : 0);
  });
});

it.each(['self-hosted-runner', 'remote', 'sync'])('passes on the hidden command %s', async (name) => {
  const desk = await openDesk();
  const { stdout, stderr, exitCode } = await desk.run(['claude', name]);
  expect(await desk.safe(name)).toMatchObject({ stdout, stderr, exitCode });
  expect(desk.model.turns).toEqual([]);
});

it("passes on next month's command and flag, and asks about a word only once", async () => {
  const desk = await openDesk();
  const fake = fakeClaude(
    desk,
    `const args = process.argv.slice(2);
    if (!args.includes('--help')) return console.log(args.join(' ').replace(/=\\S+/g, ''));
    fs.appendFileSync('asked', 'x');
    console.log(args.includes('novelty') ? 'Usage: claude novelty [options]' : 'Usage: claude [options] [command] [prompt]');`,
  );
  const passed = async (line) => (await desk.safe(fake, ...line.split(' '))).stdout;
  expect(await passed('novelty go')).toBe('novelty go');
  expect(await passed('novelty go')).toBe('novelty go');
  expect(readText(join(desk.project, 'asked'))).toBe('x');
  expect(await passed('--new-flag value novelty')).toBe('--new-flag value novelty');
  expect(await passed('hello')).toBe('hello --plugin-dir --session-id');
  expect(await passed('--first-only -p -- novelty')).toBe('--first-only -p --plugin-dir -- novelty');
  expect(await passed('-p --new-flag')).toBe('-p --plugin-dir --new-flag');
});
