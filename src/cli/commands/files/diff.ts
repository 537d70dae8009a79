import { oneLine, withVisibleControls } from '../../../system/text/plain.ts';
import { type Difference, diffState } from '../../../worktree/diff.ts';
import { selectPaths, targetAround } from '../../../worktree/target.ts';
import { defineCommand } from '../../command.ts';
import type { Style } from '../../output.ts';
import { pathsOf, stateArguments, stateNamed } from './state-argument.ts';

const WITHOUT_PATCH: Record<Difference['change'], string> = {
  missing: 'is missing from the worktree',
  content: 'differs, and cannot be shown as text',
  mode: 'differs only in its mode',
  undeleted: 'was deleted in the state, and is in the worktree',
};

export const diff = defineCommand({
  usage: 'diff <id> [paths..]',
  summary: 'Compare a state with the worktree; + marks what a restore would bring back',
  examples: [['$0 files diff 4be1 src', 'Compare only the files below src']],
  options: stateArguments,
  async run(args, context) {
    const { folder, state } = await stateNamed(args.id, context);
    const { root } = await targetAround(context.cwd, state);
    return diffState({ folder, state: selectPaths(state, pathsOf(args), { cwd: context.cwd, root }) }, root);
  },
  show: (differences, style) =>
    differences.length === 0
      ? 'The worktree has these files just as they were saved.'
      : differences
          .map(({ path, change, patch }) =>
            patch ? paintPatch(patch, style) : style.bold(`${oneLine(path)} ${WITHOUT_PATCH[change]}.`),
          )
          .join('\n'),
});

function paintPatch(patch: string, style: Style): string {
  const colours: Record<string, (line: string) => string> = { '+': style.green, '-': style.red, '@': style.cyan };
  return withVisibleControls(patch)
    .replace(/\n$/, '')
    .split('\n')
    .map((line, index) => (index < 2 ? style.bold : (colours[line.charAt(0)] ?? String))(line))
    .join('\n');
}
