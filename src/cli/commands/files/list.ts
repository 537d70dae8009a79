import { findWork } from '../../../launch/find-session.ts';
import { abbreviateHome } from '../../../system/fs/paths.ts';
import { count, formatAge } from '../../../system/text/format.ts';
import { compareText, oneLine, shorten } from '../../../system/text/plain.ts';
import { reasonBefore } from '../../../worktree/guard.ts';
import { type Loss, listLosses, listStates, type State } from '../../../worktree/states.ts';
import { describeLeftOut, listSome } from '../../../worktree/wording.ts';
import { defineCommand, type Lines } from '../../command.ts';
import type { Style } from '../../output.ts';
import { sessionArgument } from '../../session-argument.ts';
import { describeCommit } from './state-argument.ts';

type Listed = Pick<State, 'id' | 'createdAt' | 'reason' | 'head' | 'branch' | 'root' | 'deleted' | 'leftOut'> & {
  sessionId: string;
  /** The saved files and the deleted ones. */
  paths: string[];
  /** Those whose changes a command then made vanish. */
  lost: string[];
};

const REASON_LIMIT = 100;

export const list = defineCommand({
  usage: ['list [session]', '$0'],
  summary: 'List the saved states of the uncommitted files, oldest first',
  examples: [['$0 files list 3f2a', 'The states of the session whose id starts with 3f2a']],
  options: (parser) => parser.positional('session', sessionArgument),
  async run({ session }, context) {
    const listed: Listed[] = [];
    for (const folder of await findWork(session, context)) {
      const losses = await listLosses(folder);
      for (const state of await listStates(folder)) listed.push(summarise(state, losses, folder.sessionId));
    }
    return listed;
  },
  show(states, style) {
    if (states.length === 0) return 'No uncommitted files were saved in this session. "claude-safe status" says why.';
    const namesRoot = new Set(states.map(({ root }) => root)).size > 1;
    return [
      ...states.flatMap((state) => describeState(state, namesRoot, style)),
      '\nTo compare: claude-safe files diff ID. To bring back: claude-safe files restore ID [PATH…]',
    ];
  },
});

function summarise(state: State, losses: Loss[], sessionId: string): Listed {
  const { id, createdAt, head, branch, root, files, deleted, leftOut } = state;
  const own = losses.filter(({ stateId }) => stateId === id);
  // No new state is saved before a command if nothing has changed, so an older one then stands for that moment too.
  const reason = own[0] ? reasonBefore(own[0].command) : state.reason;
  const paths = [...files.map(({ path }) => path), ...deleted].sort(compareText);
  const lost = [...new Set(own.flatMap((loss) => loss.paths))];
  return { id, createdAt, reason, head, branch, paths, deleted, lost, leftOut, root, sessionId };
}

function describeState(state: Listed, namesRoot: boolean, style: Style): Lines {
  const { id, createdAt, reason, root, paths, lost, leftOut } = state;
  const deleted = new Set(state.deleted);
  const names = paths.map((path) => (deleted.has(path) ? `${path} (deleted)` : path));
  const where = oneLine(`${describeCommit(state)}${namesRoot ? ` in ${abbreviateHome(root)}` : ''}`);
  return [
    `${style.bold(id)}  ${formatAge(createdAt)}  ${shorten(oneLine(reason), REASON_LIMIT)}  ${style.dim(`(${where})`)}`,
    paths.length > 0 ? `  ${count(paths.length, 'file')}: ${listSome(names)}` : style.dim('  no files'),
    lost.length > 0 && style.red(`  changes lost afterwards: ${listSome(lost)}`),
    leftOut.length > 0 && style.yellow(`  not saved: ${listSome(leftOut.map(describeLeftOut))}`),
  ];
}
