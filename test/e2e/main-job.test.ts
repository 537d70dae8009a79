import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { SINCE, versionHas } from '../../src/claude/versions.ts';
import {
  BEFORE,
  background,
  bash,
  briefIn,
  CURRENT,
  FULL_CONTEXT,
  filesUnder,
  inOrder,
  MORE_NODES,
  MORE_VERSIONS,
  onEachReleaseInCi,
  openDesk,
  refuse,
  safeTool,
  say,
  VERSIONS,
  WIDE,
} from '../rig/index.ts';

const REQUEST = 'Start the "dev" server & keep it up, naïve 世界';

const TITLE = 'carries Claude Code through an automatic compaction';

onEachReleaseInCi('on %s', (version) => it(TITLE, () => doMainJob(version, process.execPath)), [
  ...VERSIONS,
  ...MORE_VERSIONS,
]);
it.each(MORE_NODES)(`${TITLE}, on %s`, WIDE, (node) => doMainJob(CURRENT, node));

async function doMainJob(version, node) {
  const script = inOrder(
    background('echo serving; sleep 600'),
    bash('echo last-result-$((6*7))', FULL_CONTEXT),
    // Some releases compact only once the API has refused a request.
    (turn) =>
      turn.compactionsBefore > 0
        ? say('All finished.')
        : refuse('prompt is too long: 1000001 tokens > 1000000 maximum'),
    say('All finished.'),
  );
  const desk = await openDesk({ version, node, script });
  expect((await desk.json('check')).filter(({ state }) => state === 'problem')).toEqual([]);
  const terminal = desk.terminal();
  let shown = '';
  terminal.display.onWriteParsed(() => {
    shown += terminal.text();
  });
  await terminal.launch(['claude-safe', '--auto-backup-tasks', '--backup-dir=./results']);
  await terminal.enter(REQUEST);
  await terminal.see('All finished.');

  const next = await desk.model.afterCompaction();
  const [task] = await desk.json('tasks', 'list');
  const brief = briefIn(next);

  expect(brief).toContain(`<request>\n${REQUEST}\n</request>`);
  expect(brief).toContain(`${task.id} [running; started`);
  await terminal.see('claude-safe: Saved snapshot 1');
  await terminal.see('1 background command running.');

  expect(await terminal.quit()).toBe(0);
  expect(shown).not.toMatch(/did not load|hook error|Not protected|Warning|unrecognized/);
  expect(terminal.screen()).toContain(`claude-safe tasks stop ${task.id}`);
  expect(await desk.json('tasks', 'list')).toMatchObject([{ id: task.id, status: 'running', kept: true }]);
  expect(desk.processes().map(({ command }) => command)).toContain('sleep 600');
  expect((await desk.safe('tasks', 'output', task.id)).stdout).toBe('serving');

  const snapshots = await desk.json('snapshots');
  expect(snapshots.map(({ reason }) => reason)).toEqual(['pre-compact', 'session-end']);
  const copy = join(desk.root, 'copy.jsonl');
  await desk.json('restore', '--snapshot', snapshots[0].id, '--to', copy);
  const [restored, transcript] = [copy, desk.transcripts()[0]].map((path) => readFileSync(path));
  expect(restored.equals(transcript.subarray(0, restored.length))).toBe(true);
  expect(restored.toString()).toContain('last-result-42');
  expect(restored.toString()).not.toContain('compact_boundary');

  const [cast] = filesUnder(join(desk.project, 'results')).filter((file) => file.endsWith('.cast'));
  const [header, ...events] = readFileSync(cast, 'utf8')
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  expect(header).toMatchObject({ version: 2, width: 160, height: 50 });
  expect(events.map(([, , text]) => text).join('')).toContain('finished.');
}

/** Compaction is ordered through the module, so only its gates matter here. */
const AROUND_THE_MODULE = MORE_VERSIONS.filter(
  (version) => versionHas(version, 'module') || version === BEFORE[SINCE.module],
);

it.each(AROUND_THE_MODULE)('compacts on request, and returns the answer of -p, on %s', WIDE, async (version) => {
  // With this set, the first releases that have a module keep it from our socket, and we type instead.
  const desk = await openDesk({ version, env: { CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: undefined } });
  expect(
    await desk.print(['--no-tee', '--output-format=json', 'go'], background('sleep 600'), say('The answer.')),
  ).toMatchObject({ exitCode: 0, stdout: expect.stringContaining('"result":"The answer."') });
  desk.model.script = inOrder(say('Ready.'), safeTool('compact'), say('Pausing.'), say('Resumed.'));
  const terminal = await desk.launchWithTools();
  await terminal.enter('get ready');
  await terminal.see('Ready.');
  await terminal.enter('go');
  await terminal.see('Resumed.');
  expect((await desk.json('status')).hooks.hasModule).toBe(versionHas(version, 'module'));
});
