import type { Call } from '../feature/live-events.ts';
import type { Run, Session } from '../feature/run.ts';
import { WorktreeGuard } from './guard.ts';
import { saveMemory } from './memory.ts';
import type { LeftOut, Loss } from './states.ts';
import { commandToUndo, describeLeftOut, describeLoss, listSome, quoteCommand } from './wording.ts';

const FILES = 'uncommitted files';
const MEMORY = "the project's memory";

/** Saves the uncommitted files and the project's memory around each turn. Only a destructive command waits for that. */
export function protectFiles(run: Run): void {
  const { events, messages, live, settings } = run;
  if (!run.keepsHistory) return;
  const guard = settings.saveFiles ? guardFor(run) : undefined;
  let session: Session | undefined;
  /** Where the agent's shell was last seen, which may be another worktree than the session's. */
  let shellFolder: string | undefined;
  let needsSaveAtEnd = false;
  /** The main conversation's latest call. Claude Code reports no end for one that Esc stops. */
  let latestCall = '';

  function save(reason: string): void {
    if (!session) return;
    const { folder, cwd } = session;
    const sessionFolder = live.state.folder ?? cwd;
    for (const dir of [sessionFolder, shellFolder ?? sessionFolder]) guard?.save(folder, dir, reason);
    messages.later(MEMORY, () => saveMemory(folder, sessionFolder));
  }

  function saveAtStart(): void {
    needsSaveAtEnd = true;
    latestCall = '';
    save('start of a turn');
  }

  function saveAtEnd(): void {
    if (needsSaveAtEnd) save('end of a turn');
    needsSaveAtEnd = false;
  }

  async function beforeCall({
    session: { folder, cwd: home },
    facts,
    toolUseId: id,
    agentId,
    cwd,
  }: Call): Promise<void> {
    if (!agentId) [shellFolder, latestCall] = [cwd ?? shellFolder, id];
    for (const fact of facts)
      if (fact.kind === 'command-call')
        await guard?.beforeCommand({ id, text: fact.command, cwd: cwd ?? live.state.folder ?? home, folder });
  }

  events.on(FILES, {
    entered(entered) {
      session = entered.session;
      // A turn can begin before any hook has named its session.
      if (live.state.isTurnRunning) saveAtStart();
      else guard?.prepare(session.cwd);
    },
    prompted({ cwd }) {
      shellFolder = cwd ?? shellFolder;
    },
    turnStarted: saveAtStart,
    turnEnded: saveAtEnd,
    async left({ isLast }) {
      // Claude Code may exit in mid-turn, or before it has said that the turn is over.
      saveAtEnd();
      if (isLast && (await guard?.finish()) === false)
        messages.tellAtExit('The last state of the uncommitted files was not saved in time, because git is slow here.');
    },
    compacting: () => save('before a compaction'),
    callStarting: beforeCall,
    calledOff: () => guard?.afterCommand(latestCall),
    callEnded: ({ toolUseId }) => guard?.afterCommand(toolUseId),
  });
}

function guardFor({ messages, live, cwd }: Run): WorktreeGuard {
  const named = new Set<string>();
  return new WorktreeGuard({
    run: (work) => messages.guard(FILES, work, 'a state'),
    onLoss(loss: Loss) {
      // The user types in the folder of the launch, while the agent's shell may be anywhere.
      messages.tell(`${describeLoss(loss)} To bring them back: ${commandToUndo(loss, cwd)}`, { key: loss.id });
      live.outbox.tell(
        `${describeLoss(loss)} They are in no commit and no stash, but were saved first. The user has been told. If the loss was not intended, this brings them back: ${commandToUndo(loss)}`,
      );
    },
    onLeftOut(leftOut: LeftOut[], command: string) {
      const unnamed = leftOut.map(describeLeftOut).filter((name) => !named.has(name));
      for (const name of unnamed) named.add(name);
      if (unnamed.length > 0) messages.tell(`Not saved before ${quoteCommand(command)}: ${listSome(unnamed)}.`);
    },
  });
}
