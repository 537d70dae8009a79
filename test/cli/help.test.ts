import { expect, it } from 'vitest';
import { JOBS, LISTED_COMMANDS } from '../../src/cli/commands/index.ts';
import { grammarOf } from '../../src/cli/completion/grammar.ts';
import { helpText, launcherFlags } from '../../src/cli/help-text.ts';
import { splitArguments } from '../../src/settings/flags.ts';
import { openDesk } from '../rig/index.ts';

const wordsOf = (text) => text.split(/\s+/).filter(Boolean);

it("prints Claude Code's help unchanged, then ours by job, and stops quietly when the reader has had enough", async () => {
  const desk = await openDesk();
  const [plain, ours, cut] = await Promise.all([
    desk.run(['claude', '--help']),
    desk.safe('--help'),
    desk.run(['sh', '-c', 'claude-safe --help | true']),
  ]);
  expect(ours).toMatchObject({ exitCode: 0, stdout: `${plain.stdout}\n\n${helpText(100)}` });
  for (const [job, commands] of Object.entries(JOBS))
    expect(ours.stdout).toMatch(new RegExp(`\n${job}:\n  ${Object.keys(commands).join('  .*\n  ')}  `));
  expect(cut.stderr).toBe('');
});

it.each([60, 80])('fits our help into %d columns with every word whole', (width) => {
  const text = helpText(width);
  expect(text.split('\n').filter((line) => line.length > width)).toEqual([]);
  expect(wordsOf(text)).toEqual(wordsOf(helpText(1000)));
});

it("breaks no word in a command's help", async () => {
  const desk = await openDesk();
  const terminal = desk.terminal({ cols: 70 });
  await terminal.start('claude-safe export --help');
  await terminal.exited();
  const { options } = grammarOf((await LISTED_COMMANDS.export.load()).command({}));
  const shown = wordsOf(terminal.screen());
  const written = options.flatMap(({ describe }) => wordsOf(describe));
  expect(written.filter((word) => !shown.includes(word))).toEqual([]);
  expect(terminal.screen()).toContain('claude-safe export 3f2a --format html --out run.html\n');
});

it('names only flags that the launcher takes', () => {
  expect(launcherFlags().length).toBeGreaterThan(8);
  for (const { name } of launcherFlags()) expect(splitArguments([`${name}=true`]).rest).toEqual([]);
});

it('has an example for every command and subcommand', async () => {
  for (const [name, { load }] of Object.entries(LISTED_COMMANDS)) {
    const grammar = grammarOf((await load()).command({}));
    expect(grammar.examples.join('\n')).toContain(`$0 ${name}`);
    for (const below of grammar.subcommands) expect(below.examples.join('\n')).toContain(`$0 ${name} ${below.name}`);
  }
});

it('still takes recover-tasks for reports', async () => {
  const desk = await openDesk();
  const [old, plain] = await Promise.all(['recover-tasks', 'reports'].map((name) => desk.safe(name, 'abcd')));
  expect(plain.stderr).toContain('No session starts with "abcd"');
  expect(old.stderr).toBe(plain.stderr);
});
