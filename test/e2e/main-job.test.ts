import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { background, bash, briefIn, FULL_CONTEXT, filesUnder, inOrder, openDesk, say, VERSIONS } from '../rig/index.ts';

const REQUEST = 'Start the "dev" server & keep it up, naïve 世界';

it.each(VERSIONS)('carries Claude Code %s through an automatic compaction', async (version) => {
  const script = inOrder(
    background('echo serving; sleep 600'),
    bash('echo last-result-$((6*7))', FULL_CONTEXT),
    say('All finished.'),
  );
  const desk = await openDesk({ version, script });
  const terminal = await desk.launch('--auto-backup-tasks', '--backup-dir=./results');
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
});
