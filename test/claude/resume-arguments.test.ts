import { expect, it } from 'vitest';
import { resumeArguments } from '../../src/claude/cli/resume-arguments.ts';

it.each([
  ['-pc go', {}, '-p'],
  ['-w --add-dir a b --session-id x -- go', {}, '--add-dir a b'],
  ['--new-flag value go', { firstPrompt: 'go' }, '--new-flag value'],
  ['--new-switch go', { firstPrompt: 'go' }, '--new-switch'],
  ['--model=a --effort high -r old --fork-session', { model: 'b' }, '--effort high --model b'],
  [
    '--dangerously-skip-permissions',
    { permissionMode: 'plan' },
    '--allow-dangerously-skip-permissions --permission-mode plan',
  ],
])('resumes %s', (line, changes, expected) => {
  expect(resumeArguments(line.split(' '), { sessionId: 'ID', ...changes }).join(' ')).toBe(`${expected} --resume ID`);
});
