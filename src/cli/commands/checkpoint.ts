import { resolve } from 'node:path';
import { readCheckpoint, saveCheckpoint } from '../../handoff/checkpoint.ts';
import type { CheckpointInput } from '../../handoff/checkpoint-input.ts';
import { checkpointInput } from '../../handoff/checkpoint-input.ts';
import { commitAlone } from '../../handoff/git.ts';
import { writeProjectCopy } from '../../handoff/project-copy.ts';
import { findTaskFile, TASK_FILE } from '../../handoff/task-file.ts';
import { describeLabel, findSession, labelOf, sessionToChange } from '../../launch/find-session.ts';
import { digestOfSession } from '../../store/transcript-reader.ts';
import { explain, SafeError, usageError } from '../../system/errors.ts';
import { isObject, parseJson } from '../../system/fs/json-file.ts';
import { abbreviateHome, expandHome } from '../../system/fs/paths.ts';
import { oneLine, shorten } from '../../system/text/plain.ts';
import { warn } from '../../system/text/stdio.ts';
import { defineCommand } from '../command.ts';
import { textOption } from '../common-options.ts';
import { parseInput } from '../parse-input.ts';
import { sessionArgument } from '../session-argument.ts';

const list = (describe: string) => ({ ...textOption(`${describe}; may be repeated`), array: true }) as const;

export const command = defineCommand({
  usage: 'checkpoint [session]',
  examples: [
    [
      '$0 checkpoint --task "Add login" --step "2 of 5" --next-action "Write test/login.test.ts" --file NOTES.md --commit',
      '',
    ],
    ['$0 checkpoint --commit', 'Copy the saved checkpoint into the project, and commit it'],
  ],
  options: (parser) =>
    parser
      .positional('session', sessionArgument)
      .option('task', textOption('What is being done'))
      .option('next-action', { ...textOption('One concrete step'), alias: 'next' })
      .option('status', textOption('in progress, blocked or done'))
      .option('step', textOption('Such as "3 of 7"'))
      .option('context', textOption('What would be costly to find out again'))
      .option('completed', list('A completed step'))
      .option('decision', list('"WHAT: WHY"'))
      .option('modified', list('"PATH: PURPOSE"'))
      .option('pinned', list('A line to bring back verbatim; "" removes all'))
      .option('state', textOption('A JSON object to bring back verbatim'))
      .option('file', {
        type: 'string',
        describe: "Also write a copy here (default: the project's task file, or current-task.md)",
      })
      .option('commit', { type: 'boolean', describe: 'Commit that copy, and nothing else' }),
  async run(args, context) {
    const { file, commit } = args;
    const input = readInput(args, file !== undefined || commit === true);
    const { folder } = await findSession(await sessionToChange(args.session, context), context);
    const digest = await digestOfSession(folder);
    const checkpoint = await (input
      ? saveCheckpoint(folder, { input, byUser: !process.env.CLAUDE_SESSION_ID }, digest)
      : readCheckpoint(folder, digest));
    if (!checkpoint)
      throw new SafeError('NO_CHECKPOINT', `Session ${folder.sessionId} has no checkpoint yet.`, {
        hint: 'Add --task and --next-action, or ask the agent to save its progress.',
      });
    const result = {
      sessionId: folder.sessionId,
      ...(await labelOf(folder)),
      path: folder.handoff,
      copy: null as string | null,
      committed: false,
      error: null as string | null,
      checkpoint,
    };
    try {
      if (file !== undefined || commit)
        result.copy = await writeProjectCopy(
          resolve(expandHome(file || findTaskFile(context.cwd) || TASK_FILE)),
          checkpoint,
          folder.backupDir,
        );
      if (commit && result.copy) await commitAlone(result.copy, `Checkpoint: ${shorten(oneLine(checkpoint.task), 60)}`);
      return { ...result, committed: commit === true };
    } catch (error) {
      warn(
        `The checkpoint is saved, but ${result.copy ? 'its copy is not committed' : 'has no copy'}. ${explain(error)}`,
      );
      return { ...result, error: explain(error) };
    }
  },
  show: ({ sessionId, title, cwd, path, copy, committed }) =>
    oneLine(
      `Checkpoint saved to ${abbreviateHome(path)}${copy ? `, with a copy in ${abbreviateHome(copy)}` : ''}${committed ? ' (committed)' : ''}. It is for session ${describeLabel(sessionId, { title, cwd })}.`,
    ),
  exitCode: ({ error }) => (error ? 1 : 0),
});

type Fields = Partial<
  Record<'task' | 'nextAction' | 'status' | 'step' | 'context' | 'state', string> &
    Record<'completed' | 'decision' | 'modified' | 'pinned', string[]>
>;

/** Undefined if nothing was given, and the saved checkpoint is to be copied. */
function readInput(
  { task, nextAction, status, step, context, completed, decision, modified, pinned, state }: Fields,
  wantsCopy: boolean,
): CheckpointInput | undefined {
  const given = {
    ...{ task, nextAction, status, step, context, completedSteps: completed },
    decisions: decision?.map((item) => splitPair(item, 'decision', 'reason')),
    files: modified?.map((item) => splitPair(item, 'path', 'purpose')),
    pinned: pinned?.filter(Boolean),
    state: state === undefined ? undefined : parseState(state),
  };
  if (wantsCopy && Object.values(given).every((value) => value === undefined)) return undefined;
  if (task === undefined || nextAction === undefined)
    throw usageError(
      'A new checkpoint needs --task and --next-action.',
      '--file or --commit alone copies the saved one into the project.',
    );
  return parseInput(checkpointInput, given);
}

function splitPair(item: string, first: string, second: string): Record<string, string> {
  const [, before, after] = /^(.*?): (.*)$/s.exec(item) ?? [];
  return before && after ? { [first]: before, [second]: after } : { [first]: item };
}

function parseState(json: string): object {
  const state = parseJson(json);
  if (!isObject(state)) throw usageError('--state is not a JSON object.', `For example: --state '{"phase": 2}'`);
  return state;
}
