import { readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { buildRelease, FIRST_RELEASE, hasHistory, install, LAST_RELEASE } from '../rig/earlier-releases.ts';
import {
  background,
  bash,
  briefIn,
  call,
  FULL_CONTEXT,
  filesUnder,
  inOrder,
  openDesk,
  readText,
  safeTool,
  say,
  subagent,
  textsUnder,
  until,
  WIDE,
} from '../rig/index.ts';
import { makeRepository } from '../worktree/repository.ts';
import { npmEnv } from './npm.ts';

const waitsFor = (file) => background(`until [ -e ${file} ]; do sleep 0.1; done; echo RESULT-${file}; exit 3`, file);

/** The present build with other hashes in the names of its chunks, as any later release has. */
async function installNext(desk) {
  const dist = join(await install(desk), 'dist');
  const renamed = (text) => text.replace(/-[\w-]{8}\.cjs/g, '-next$&');
  for (const file of filesUnder(dist).filter((path) => path.endsWith('.cjs'))) {
    writeFileSync(file, renamed(readText(file)));
    if (file.includes('/chunks/')) renameSync(file, renamed(file));
  }
}

describe.skipIf(!hasHistory)('an upgrade', WIDE, () => {
  beforeAll(() => Promise.all([FIRST_RELEASE, LAST_RELEASE].map((commit) => buildRelease(commit, npmEnv))), 400_000);

  it.each([FIRST_RELEASE, LAST_RELEASE])('opens whole what %s stored', async (release) => {
    const main = inOrder(
      safeTool('checkpoint', { task: 'Add a login form', nextAction: 'Edit src/login.ts' }),
      bash('seq 20000'),
      waitsFor('later'),
      (turn) => subagent(turn, 'Find the form', 'JOB', { run_in_background: false }),
      bash('echo BEFORE-$((1+1))', FULL_CONTEXT),
      say('All finished.'),
    );
    const isSubagent = ({ all }) => all.includes('JOB') && !all.includes('ALPHA');
    const desk = await openDesk({ script: (turn) => (isSubagent(turn) ? say('THE REPORT') : main(turn)) });
    await install(desk, release);
    const terminal = await desk.launchWithTools();
    await terminal.enter('remember ALPHA');
    await terminal.see('All finished.');
    await desk.model.turn(({ all }) => all.includes('THE REPORT'));
    await terminal.idle();
    await terminal.quit();
    const [path] = desk.transcripts();
    const id = basename(path, '.jsonl');
    const answers = async () => {
      const [snapshots, reports, commands] = await Promise.all(
        [['snapshots'], ['recover-tasks'], ['tasks', 'list']].map((args) => desk.json(...args)),
      );
      return { snapshots, commands, reports: reports.map((report) => [report.taskId, readText(report.path)]) };
    };
    const before = await answers();
    expect(before).toMatchObject({
      snapshots: [{ reason: 'pre-compact' }, { reason: 'session-end' }],
      commands: [{ status: 'running' }],
      reports: [[expect.any(String), expect.stringContaining('THE REPORT')]],
    });
    // No release saves Claude Code's copies of its raw requests.
    const originals = () =>
      filesUnder(join(desk.home, '.claude/projects'))
        .filter((file) => !file.includes('/model-calls/'))
        .map((file) => [file, readText(file)]);
    const lost = originals();
    expect(lost.map(([file]) => file).join()).toMatch(/subagents.*tool-results/);
    const transcript = readFileSync(path);
    rmSync(join(desk.home, '.claude/projects'), { recursive: true });

    await install(desk);
    expect(await desk.json('verify', id)).toMatchObject([{ ok: true }]);
    expect(await desk.json('sessions')).toMatchObject([{ title: expect.stringMatching(/./), health: 'missing' }]);
    expect(await answers()).toMatchObject(before);
    expect(await desk.json('search', 'BEFORE-2')).toContainEqual(expect.objectContaining({ source: 'tool result' }));
    expect((await desk.safe('export', id)).exitCode).toBe(0);
    for (const { id: snapshot, bytes } of before.snapshots) {
      await desk.json('restore', id, '--snapshot', snapshot, '--to', 'copy');
      expect(readText(join(desk.project, 'copy'))).toBe(transcript.subarray(0, bytes).toString());
    }
    await desk.json('restore', id);
    expect(originals()).toEqual(lost);

    desk.write(join(desk.project, 'later'), '');
    expect(await desk.safe('tasks', 'wait', before.commands[0].id)).toMatchObject({ exitCode: 3 });
    expect((await desk.safe('tasks', 'output', before.commands[0].id)).stdout).toBe('RESULT-later');
    expect(await desk.print(['--resume', id, 'go on'], say('ok'))).toMatchObject({ stdout: 'ok', stderr: '' });
    for (const fact of ['Edit src/login.ts', 'ALPHA', 'Find the form'])
      expect(desk.model.turns.at(-1).all).toContain(fact);
    await desk.json('prune', id);
    expect(filesUnder(desk.backups)).toEqual([]);
  });

  it('lets a running session of the last release keep a command that has timed out', async () => {
    const command = 'echo early; until [ -e go ]; do sleep 0.1; done; echo late; exit 3';
    const desk = await openDesk({ script: inOrder(call('Bash', { command, timeout: 200 }), say('Started.')) });
    await install(desk, LAST_RELEASE);
    const terminal = await desk.launchWithTools();
    await installNext(desk);
    await terminal.enter('go');
    await terminal.see('Started.');
    await terminal.idle();
    await terminal.quit();
    const [task] = await desk.json('tasks', 'list');
    expect(task).toMatchObject({ status: 'running', kept: true });
    desk.write(join(desk.project, 'go'), '');
    expect(await desk.safe('tasks', 'wait', task.id)).toMatchObject({ exitCode: 3 });
    expect((await desk.safe('tasks', 'output', task.id)).stdout).toBe('early\nlate');
  });

  it.each([
    ['the last release', LAST_RELEASE],
    ['this release', undefined],
  ])('leaves a running session of %s protected', async (_, release) => {
    const desk = await openDesk({ script: inOrder(waitsFor('old'), say('Started.')), config: { markers: ['*.todo'] } });
    await install(desk, release);
    const terminal = await desk.launchWithTools();
    await terminal.enter('remember ALPHA');
    await terminal.see('Started.');
    await terminal.idle();
    await installNext(desk);

    // Only now is there a repository, so that the session has not yet loaded the code that runs git.
    makeRepository({ 'plan.todo': '' }, desk.project);
    desk.model.script = inOrder(waitsFor('new'), safeTool('task_list'), bash('true', FULL_CONTEXT), say('Went on.'));
    await terminal.enter('and BRAVO');
    await terminal.see('Went on.');
    const commands = await desk.json('tasks', 'list');
    expect(commands).toMatchObject(
      ['old', 'new'].map((description) => ({ description, status: 'running', kept: true })),
    );
    const brief = briefIn(await desk.model.afterCompaction());
    for (const fact of ['ALPHA', 'BRAVO', ...commands.map(({ id }) => id)]) expect(brief).toContain(fact);
    // The last release cannot load the libraries for git and globs once their chunks have other names.
    if (!release) expect(brief).toMatch(/plan\.todo/);
    expect(await desk.json('status')).toMatchObject({ live: true, health: 'ok' });

    desk.write(join(desk.project, 'new'), '');
    await desk.model.turn(({ last }) => /exit code 3/.test(last));
    await terminal.idle();
    expect(await terminal.quit()).toBe(0);
    // The last release warns if it looks in the moment when its files are gone, and that cannot be changed any more.
    const warnings =
      textsUnder(join(desk.state, 'logs'))
        .join('')
        .match(/^\{"level":[45]0.*/gm) ?? [];
    expect(warnings.filter((line) => !(release && line.includes('is gone, so new')))).toEqual([]);
    await desk.json('tasks', 'stop', commands[0].id);
    await until('the keepers to end', () => desk.processes().every(({ command }) => !/keeper/.test(command)));
    expect(await desk.json('tasks', 'list')).toMatchObject([{ status: 'stopped' }, { exitCode: 3 }]);
    expect(await desk.json('verify')).toMatchObject([{ ok: true }]);
  });
});
