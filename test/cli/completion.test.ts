import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { LISTED_COMMANDS } from '../../src/cli/commands/index.ts';
import { suggest } from '../../src/cli/completion/suggest.ts';
import { updateManifest } from '../../src/store/manifest.ts';
import { madeUpSession, openDesk, scratchDir } from '../rig/index.ts';
import { makeRepository, watch } from '../worktree/repository.ts';

const HERE = 'aaaa1111-0000-4000-8000-000000000000';
const ALSO_HERE = 'aaaa2222-0000-4000-8000-000000000000';
const ELSEWHERE = 'bbbb1111-0000-4000-8000-000000000000';

const offered = async (line, cwd = '/') => (await suggest(line.split(' '), cwd)).map(({ word }) => word);

function sessionWith(request, place) {
  const { append, talk } = madeUpSession(place);
  append(talk.user(request));
}

it.each([
  ['', Object.keys(LISTED_COMMANDS)],
  ['--keep-going sna', ['snapshots']],
  ['--keep-g', ['--keep-going']],
  ['--cont', ['--continue']],
  ['tasks o', ['output']],
  ['tasks --a', ['--all']],
  ['tasks output x --f', ['--follow']],
  ['compact --no', ['--no-resume']],
  ['completion --', ['--json', '--backup-dir', '--help']],
  ['export --format ', ['md', 'html']],
  ['export --format=h', ['--format=html']],
  ['alias z', ['zsh']],
  ['export --out ', []],
  ['--backup-dir ', []],
  ['--model ', []],
  ['tasks run -- ', []],
  ['constructor ', []],
])('completes "%s"', async (line, words) => {
  expect(await offered(line)).toEqual(words);
});

it('offers a session wherever one can stand, and only there', async () => {
  const cwd = scratchDir();
  sessionWith('hello', { cwd, id: HERE });
  for (const line of [
    'show ',
    'export --out x ',
    'search x --session ',
    'replica push ',
    'files a',
    '-r ',
    '--resume a',
  ])
    expect([line, await offered(line, cwd)]).toEqual([line, [HERE]]);
  for (const line of [`show ${HERE} `, 'search ', 'files restore ', `--resume ${HERE} `, 'show b'])
    expect([line, await offered(line, cwd)]).toEqual([line, []]);
});

it('offers the saved states of this project, and then files', async () => {
  const repo = makeRepository({ a: '' });
  repo.write({ a: 'edited' });
  const { save, folder } = watch(repo);
  const { id } = await save();
  await updateManifest(folder, (manifest) => Object.assign(manifest, { cwd: repo.root }));
  for (const line of ['files restore ', 'files diff ', `files restore --lost ${id[0]}`])
    expect([line, await offered(line, repo.root)]).toEqual([line, [id]]);
  expect(await offered(`files restore ${id} `, repo.root)).toEqual([]);
  expect(await offered('files restore ', scratchDir())).toEqual([]);
});

const START = {
  bash: (rc) => `bash --noprofile --rcfile ${rc}`,
  zsh: (rc) => `ZDOTDIR=${join(rc, '..')} zsh -d`,
  fish: (rc) => `fish --no-config --init-command 'set fish_autosuggestion_enabled 0; source ${rc}'`,
};
const PROMPT = { bash: "PS1='ready> '", zsh: "PS1='ready> '", fish: "function fish_prompt; printf 'ready> '; end" };

it.for(Object.keys(START))('completes commands, ids, flags and files at the Tab key in %s', async (shell, { skip }) => {
  skip(!existsSync(`/usr/bin/${shell}`) && !existsSync(`/bin/${shell}`));
  const desk = await openDesk();
  const { home, project } = desk;
  sessionWith('Fix the login: $(touch ran) now', { home, cwd: project, id: HERE });
  sessionWith('Write the docs', { home, cwd: project, id: ALSO_HERE });
  sessionWith('Another project', { home, cwd: desk.tmp, id: ELSEWHERE });
  desk.write(join(project, 'notes.md'), '');
  const [, ...printed] = await Promise.all([
    desk.json('backup', '--all'),
    desk.safe('completion', shell),
    desk.safe('alias', shell),
  ]);
  const rc = desk.write(join(home, '.zshrc'), [...printed.map(({ stdout }) => stdout), PROMPT[shell], ''].join('\n'));
  const terminal = desk.terminal();
  await terminal.start(START[shell](rc));
  const emptyPrompt = () => terminal.see(/^\s*ready> ?$(?!\n)/m);
  async function tab(typed, expected) {
    await emptyPrompt();
    terminal.keys(typed);
    await terminal.see(expected);
    const screen = terminal.screen();
    // Ctrl-E, Ctrl-U and Ctrl-L: an empty line on an empty screen.
    terminal.keys('\x05\x15\x0c');
    return screen;
  }

  await tab('claude-safe snaps\t', 'claude-safe snapshots');
  await tab('claude show b\t', `claude show ${ELSEWHERE}`);
  await tab('claude --resume=aaaa2\t', `claude --resume=${ALSO_HERE}`);
  await tab('claude-safe export --out not\t', 'export --out notes.md');
  const list = await tab(`claude-safe show aaaa${shell === 'bash' ? '\t\t' : '\t'}`, /Write the docs/);
  expect(list).toMatch(new RegExp(`${HERE} .*Fix the login: \\$\\(touch ran\\) now`));
  expect(existsSync(join(project, 'ran'))).toBe(false);
});
