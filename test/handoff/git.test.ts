import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { readGitState } from '../../src/handoff/git.ts';
import { scratchDir } from '../rig/index.ts';
import { makeRepository } from '../worktree/repository.ts';

it.each(['core.fsmonitor', 'filter.one.clean'])('does not run the %s of a repository', async (setting) => {
  const repo = makeRepository({ '.gitattributes': '*.a filter=one\n', 'src/x.a': '1' });
  const trace = join(scratchDir(), 'ran');
  repo.sh(`git config ${setting} 'touch ${trace}; false' && printf 2 > src/x.a && touch -t 200101010000 src/x.a`);
  expect(await readGitState(join(repo.root, 'src'))).toEqual({ branch: 'main', uncommitted: [' M src/x.a'] });
  expect(existsSync(trace)).toBe(false);
  repo.sh('git status');
  expect(existsSync(trace)).toBe(true);
});

it("does not write to the repository's index, whose lock the agent may need", async () => {
  const repo = makeRepository({ a: '1' });
  repo.sh('touch -t 200101010000 a');
  const before = repo.read('.git/index');
  await readGitState(repo.root);
  expect(repo.read('.git/index')).toBe(before);
});
