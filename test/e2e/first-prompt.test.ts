// In a terminal, Claude Code starts a turn whether or not our MCP server has connected.

import { expect, it } from 'vitest';
import { SINCE } from '../../src/claude/versions.ts';
import {
  BEFORE,
  CURRENT,
  inOrder,
  MORE_VERSIONS,
  never,
  onEachRelease,
  openDesk,
  say,
  slowOurServer,
  until,
} from '../rig/index.ts';

const ifFetched = (version) => MORE_VERSIONS.filter((each) => each === version);
const HELD_BY_MODULE = [CURRENT, ...ifFetched(SINCE.moduleToolEvents)];
const ourTools = (turn) => turn.tools.filter((name) => name.includes('safe'));

async function deskWithSlowServer(version, silentMs) {
  const desk = await openDesk({ version, script: inOrder(say('Done.')) });
  slowOurServer(desk, silentMs);
  return desk;
}

onEachRelease(
  'on %s',
  (version) => {
    it('waits for a slow server, and the model hears nothing of it', async () => {
      const desk = await deskWithSlowServer(version, 1500);
      await desk.launch('do this');
      const turn = await desk.model.turn(({ last }) => last.includes('do this'));
      expect(ourTools(turn)).toHaveLength(7);
      expect(turn.all.includes('still connecting')).toBe(false);
    });
  },
  HELD_BY_MODULE,
);

onEachRelease(
  'on %s',
  (version) => {
    it('goes on without a server that hangs', async () => {
      const desk = await deskWithSlowServer(version, 1e6);
      const terminal = await desk.launch('do this');
      await terminal.see('Done.');
      expect(ourTools(desk.model.turns[0])).toEqual([]);
    });
  },
  [CURRENT, ...ifFetched(BEFORE[SINCE.module])],
);

onEachRelease(
  'on %s',
  (version) => {
    it('lets Esc take back a prompt that waits', async () => {
      const desk = await deskWithSlowServer(version, 1e6);
      desk.model.script = (turn) => (turn.last.includes('do that') ? say('Done.') : never());
      const terminal = await desk.launch();
      await terminal.enter('do this');
      await terminal.see(/❯ do this.*\n❯ *$/ms);
      terminal.keys('\x1b');
      await until('the prompt to come back', () => terminal.inputLine() === 'do this');
      await terminal.clearInput();
      await terminal.enter('do that');
      await terminal.see('Done.');
      expect(desk.model.turns.at(-1).all.includes('do this')).toBe(false);
    });
  },
  HELD_BY_MODULE,
);
