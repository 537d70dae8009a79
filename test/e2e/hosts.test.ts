// The real Agent SDK and the real ACP adapter, both after `enable` and with our wrapper as their Claude Code.

import { join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { fetchHosts } from '../../scripts/pinned-claude.js';
import { ADAPTER_NODE, openAgent, openEditor } from '../rig/hosts.ts';
import {
  background,
  bash,
  briefIn,
  FULL_CONTEXT,
  inOrder,
  kill,
  openDesk,
  safeTool,
  say,
  textsUnder,
  until,
  WIDE,
} from '../rig/index.ts';

const allow = async (_, updatedInput) => ({ behavior: 'allow', updatedInput });
const isRunning = (desk, command) => desk.processes().some((each) => each.command === command);
const stops = ({ heard }) => heard.filter(({ status, patch }) => status === 'stopped' || patch?.status === 'killed');
const saved = (desk) => textsUnder(desk.backups, /main-\d+\.jsonl$/).join();

describe.each(['enable', 'wrapper'])('by %s', WIDE, (route) => {
  beforeAll(fetchHosts, 300_000);

  async function setUp(options) {
    const desk = await openDesk(options);
    const { path } = await desk.json(route);
    return { desk, path };
  }

  it('protects an agent of the SDK through a compaction and a resume, and tells its host the truth', async () => {
    const { desk, path } = await setUp();
    const options = { pathToClaudeCodeExecutable: path, canUseTool: allow };
    desk.model.script = inOrder(
      background('sleep 601'),
      background('sleep 602'),
      bash('true', FULL_CONTEXT),
      say('First.'),
    );
    const agent = await openAgent(desk, options);
    const { session_id: sessionId } = await agent.ask('the first request', 'First.');
    expect(agent.heard[0]).toMatchObject({ subtype: 'init' });
    expect(agent.heard[0].plugin_errors).toBeUndefined();
    expect(agent.heard[0].tools.join()).toContain('tools__recall');
    expect(agent.heard[0].tools.join()).not.toContain('tools__compact');
    expect(briefIn(await desk.model.afterCompaction())).toMatch(/the first request.*sleep 60/s);

    // The host ends the session right after the stop, which must not be taken for a part of that end.
    const [first] = agent.heard.filter(({ subtype }) => subtype === 'task_started');
    await agent.stream.stopTask(first.task_id);
    await until('the host to hear of it', () => stops(agent).length === 2);
    const { supervisor, claude } = await desk.liveRun();
    kill((path ? supervisor : claude).pid, 'SIGTERM');
    await agent.end().catch(() => {});
    await until('the stopped command to end', () => !isRunning(desk, 'sleep 601'));
    await until('the run to end', () => !desk.processes().some(({ pid }) => pid === supervisor.pid));

    desk.model.script = inOrder(safeTool('recall', { query: 'first request' }), say('Second.'));
    const resumed = await openAgent(desk, { ...options, resume: sessionId });
    await resumed.ask('the second request', 'Second.');
    await resumed.end();
    expect(desk.model.turns.at(-1).last).toContain('Recalled from the saved history');
    expect(saved(desk)).toContain('Second.');
    const heardStopped = [...stops(agent), ...stops(resumed)].some(({ task_id }) => task_id !== first.task_id);
    expect({ runsOn: isRunning(desk, 'sleep 602'), heardStopped }).toEqual({ runsOn: !!path, heardStopped: !path });
  });

  it("holds an agent of the SDK to its host's limits", async () => {
    const { desk, path } = await setUp();
    const { id } = await desk.json('tasks', 'run', 'sleep 601');
    const denied = { pathToClaudeCodeExecutable: path, canUseTool: async () => ({ behavior: 'deny', message: 'no' }) };
    const toolless = await openAgent(desk, { ...denied, tools: [] });
    await toolless.ask('the xylophone secret', '{"title":"test"}');
    await toolless.end();
    expect(toolless.heard[0].tools).toEqual([]);
    expect(saved(desk)).toContain('xylophone');

    desk.model.script = inOrder(safeTool('recall', { query: 'secret' }), safeTool('task_stop', { id }), say('Done.'));
    const agent = await openAgent(desk, denied);
    await agent.ask('go', 'Done.');
    await agent.end();
    expect(desk.model.turns.at(-1).all).toMatch(
      /Nothing in the saved history.*This session has no background command or report/s,
    );
    expect(isRunning(desk, 'sleep 601')).toBe(true);
  });

  it.runIf(ADAPTER_NODE)(
    "protects an editor's session through a compaction and a resume, with no notice of ours in the reply",
    async () => {
      const { desk, path } = await setUp();
      // A hook that fails gives us something to say.
      desk.write(join(desk.home, '.claude/hooks/post-context-compact.ts'), 'throw new Error("a broken hook");');
      const env = path ? { CLAUDE_CODE_EXECUTABLE: path } : {};
      desk.model.script = inOrder(bash('echo id=$CLAUDE_SESSION_ID', FULL_CONTEXT), say('First.'));
      const editor = await openEditor(desk, env);
      const sessionId = await editor.open();
      await editor.ask(sessionId, 'the first request');
      await editor.close();
      expect(desk.model.turns.some(({ last }) => last.includes(`id=${sessionId}`))).toBe(true);
      expect(briefIn(await desk.model.afterCompaction())).toContain('the first request');
      expect(textsUnder(join(desk.state, 'logs')).join()).toContain('post-context-compact');
      expect(editor.said).toContain('First.');
      expect(editor.said).not.toContain('claude-safe');

      desk.model.script = inOrder(safeTool('recall', { query: 'first request' }), say('Second.'));
      const reopened = await openEditor(desk, env);
      await reopened.ask(await reopened.open(sessionId), 'the second request');
      await reopened.close();
      expect(desk.model.turns.at(-1).last).toContain('Recalled from the saved history');
      await until('the backup', () => saved(desk).includes('Second.'));
      expect(await desk.json('status', sessionId)).toMatchObject({ background: false, compactionCount: 1 });
    },
  );
});
