// The saving of uncommitted files, in a large repository.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { FileReader } from '../../src/worktree/read-files.ts';
import { saveState } from '../../src/worktree/save.ts';
import { makeRepository } from '../worktree/repository.ts';
import { timeOfBashTurn } from './claude.ts';
import { inTurn, row, timed, withDesk } from './measure.ts';

const ROUNDS = Number(process.env.ROUNDS ?? 21);

const nameOf = (top, n) => `${top}/${n % 50}/${n % 1000}/file-${n}.js`;
const tree = (top, length, contentOf) =>
  Object.fromEntries(Array.from({ length }, (_, n) => [nameOf(top, n), contentOf(n)]));

/** 50,000 tracked files, and as many in an ignored folder. */
async function largeRepository(desk) {
  const repo = makeRepository(
    { '.gitignore': 'node_modules/\n', ...tree('src', 50_000, (n) => `export default ${n % 100};\n`) },
    desk.project,
  );
  repo.write(tree('node_modules', 50_000, () => ''));
  // Git reads a file again for as long as it is no older than the index.
  await sleep(1100);
  repo.sh('git status && sync');
  const edit = (length) => repo.write(tree('src', length, () => `// ${randomUUID()}\n`.repeat(200)));
  edit(20);
  return { repo, edit };
}

export function files() {
  return withDesk({}, async (desk) => {
    const { repo, edit } = await largeRepository(desk);
    Object.assign(process.env, {
      HOME: desk.home,
      XDG_STATE_HOME: join(desk.home, '.local/state'),
      XDG_DATA_HOME: join(desk.home, '.local/share'),
    });
    const request = { folder: sessionFolder(desk.backups, randomUUID()), root: repo.root, reader: new FileReader() };
    const stateAfter = (change) => () => {
      change();
      return timed(() => saveState(request, 'a benchmark'));
    };
    const [status, allNew, oneNew, restaged] = await inTurn(
      ROUNDS,
      () => timed(() => repo.sh('git status')),
      stateAfter(() => edit(20)),
      stateAfter(() => edit(1)),
      stateAfter(() => edit(1) ?? repo.sh(`git add ${nameOf('src', 0)}`)),
    );
    for (const [measure, ms] of [
      ['A state of 20 changed files among 50,000, against `git status`', allNew],
      ['The same when only one has changed since the last state', oneNew],
      ['The same after `git add`', restaged],
    ])
      row(measure, [ms, 'ms against', status, 'ms'], ms / status, '×', ['≤', 1.5]);

    const turnWith = (flags) => () => edit(20) ?? timeOfBashTurn(desk, ['claude-safe', ...flags]);
    const [off, on] = await inTurn(ROUNDS, turnWith(['--no-save-files']), turnWith([]));
    // Two runs of the very same turn differ by a few percent.
    const detail = [on, 'ms against', off, 'ms'];
    row('A turn of 40 Bash calls there, against `--no-save-files`', detail, on / off, '×', ['≤', 1.03]);
  });
}
