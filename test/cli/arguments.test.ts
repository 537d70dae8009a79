import fc from 'fast-check';
import { expect, it } from 'vitest';
import { describeInvocation } from '../../src/claude/cli/arguments.ts';
import { COMMANDS } from '../../src/cli/commands/index.ts';
import { splitArguments } from '../../src/settings/flags.ts';

const ID = '11111111-2222-4333-8444-555555555555';

it('takes out our flags and leaves all else in order, however they are mixed', () => {
  const text = fc.string().filter((word) => !word.startsWith('-'));
  const lookAlike = fc.constantFrom('--no-tee', '--backup-dir', '--backup-dir=x');
  const theirs = fc.oneof(
    fc.tuple(text),
    fc.tuple(fc.constantFrom('-p', '--verbose', '--tea', '--resume')),
    fc.tuple(fc.constantFrom('--model', '--append-system-prompt'), fc.oneof(text, lookAlike)),
  );
  const ours = fc.constantFrom(
    [['--no-tee'], { tee: false }],
    [['--backup-dir', 'a b'], { backupDir: 'a b' }],
    [['--backup-dir=-x=y'], { backupDir: '-x=y' }],
    [['--auto-backup-tasks=false'], { enabled: false }],
  );
  const group = fc.oneof(
    theirs.map((words) => [words, undefined]),
    ours,
  );
  fc.assert(
    fc.property(fc.array(group), fc.array(fc.oneof(text, lookAlike)), (groups, tail) => {
      expect(splitArguments([...groups.flatMap(([words]) => words), '--', ...tail])).toEqual({
        flags: Object.assign({}, ...groups.map(([, flags]) => flags)),
        rest: [...groups.flatMap(([words, flags]) => (flags ? [] : words)), '--', ...tail],
      });
    }),
    { numRuns: 1000 },
  );
});

it.each([[['--backup-dir']], [['--backup-dir', '-p']], [['--claude-path=']]])(
  'refuses %j, which lacks a value',
  (args) => {
    expect(() => splitArguments(args)).toThrow('needs a value');
  },
);

it.each([
  [['mcp', 'list'], { mode: 'subcommand' }],
  [['--model', 'mcp'], { mode: 'session', doubtfulWords: undefined, opens: { kind: 'new' } }],
  [['-p', 'doctor who'], { mode: 'session', print: true }],
  [['--append-system-prompt', '-p'], { print: false }],
  [['--', '--help'], { mode: 'session' }],
  [['-pc'], { print: true, opens: { kind: 'continue' } }],
  [['-r', ID, '--fork-session'], { opens: { kind: 'resume', id: ID }, forks: true }],
  [['--resume', 'a title'], { opens: { kind: 'chosen' } }],
  [[`--session-id=${ID}`], { opens: { kind: 'new' }, chosenId: ID }],
  [['--session-id', '../x'], { opens: { kind: 'chosen' } }],
  [['--model', 'opus', 'fix it'], { startsTurn: true }],
  [['--novel', '--', '-fix it'], { startsTurn: true }],
  [['--novel', 'its value'], { startsTurn: false }],
  [['--resume', 'a title'], { startsTurn: false }],
  [['/model'], { startsTurn: false }],
  [[' '], { startsTurn: false }],
])('understands %j', (args, expected) => {
  expect(describeInvocation(args)).toMatchObject(expected);
});

it("has no command with the name of one of Claude Code's", () => {
  expect(Object.keys(COMMANDS).filter((name) => describeInvocation([name]).mode !== 'session')).toEqual([]);
});
