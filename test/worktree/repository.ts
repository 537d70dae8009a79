// A git repository to make changes in, and a guard that watches it.
import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { lstatSync, mkdirSync, mkdtempSync, readdirSync, readFileSync, readlinkSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { dirname, join } from 'node:path';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { WorktreeGuard } from '../../src/worktree/guard.ts';
import { listStates } from '../../src/worktree/states.ts';

export const GIT_IDENTITY = {
  GIT_AUTHOR_NAME: 'test',
  GIT_AUTHOR_EMAIL: 'test@example.com',
  GIT_COMMITTER_NAME: 'test',
  GIT_COMMITTER_EMAIL: 'test@example.com',
};

/** `committed` has the content of each file of the first commit. */
export function makeRepository(committed = {}, root = mkdtempSync(join(homedir(), 'repo-'))) {
  const env = { PATH: process.env.PATH, HOME: root, GIT_CONFIG_NOSYSTEM: '1', ...GIT_IDENTITY };
  const sh = (script) => execFileSync('sh', ['-c', script], { cwd: root, env, encoding: 'utf8', stdio: 'pipe' });
  function write(files) {
    for (const [path, content] of Object.entries(files)) {
      mkdirSync(dirname(join(root, path)), { recursive: true });
      writeFileSync(join(root, path), content);
    }
  }
  write(committed);
  sh('git init -q -b main && git config gc.auto 0 && git add -A && git commit -q --allow-empty -m first');
  return { root, sh, write, read: (path) => readFileSync(join(root, path), 'utf8') };
}

export function watch(repository, options = {}) {
  const { backupDir = join(homedir(), '.claude/task-backups'), sessionId = randomUUID(), waitMs = 60_000 } = options;
  const folder = sessionFolder(backupDir, sessionId);
  const heard = { losses: [], leftOut: [] };
  const running = [];
  const guard = new WorktreeGuard(
    {
      run: (work) => running[running.push(work()) - 1],
      onLoss: (loss) => heard.losses.push(loss),
      onLeftOut: (leftOut) => heard.leftOut.push(...leftOut),
    },
    waitMs,
  );
  return {
    guard,
    folder,
    heard,
    async save(reason = 'a test') {
      guard.save(folder, repository.root, reason);
      await Promise.all(running);
      return (await listStates(folder)).at(-1);
    },
    /** Runs a command as the agent would, and resolves to the paths that were reported as lost. */
    async run(text, cwd = repository.root) {
      const [id, before] = [randomUUID(), heard.losses.length];
      await guard.beforeCommand({ id, text, cwd, folder });
      repository.sh(`cd '${cwd}' && ${text}`);
      await guard.afterCommand(id);
      await Promise.all(running);
      return heard.losses.slice(before).flatMap(({ paths }) => paths);
    },
  };
}

/** Every file and link below `dir`, described by its mode and its bytes. */
export function treeOf(dir, skip = '.git', prefix = '') {
  const entries = readdirSync(dir).flatMap((name) => {
    const [path, stats] = [join(dir, name), lstatSync(join(dir, name))];
    if (name === skip) return [];
    if (stats.isDirectory()) return Object.entries(treeOf(path, skip, `${prefix}${name}/`));
    const content = stats.isSymbolicLink()
      ? `-> ${readlinkSync(path)}`
      : `${(stats.mode & 0o777).toString(8)} ${readFileSync(path, 'latin1')}`;
    return [[prefix + name, content]];
  });
  return Object.fromEntries(entries);
}
