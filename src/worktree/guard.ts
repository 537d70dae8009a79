import { join, resolve } from 'node:path';
import pLimit from 'p-limit';
import { placesAtRisk } from '../claude/destructive-commands.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { expandHome } from '../system/fs/paths.ts';
import { repositoryRoot } from '../system/fs/repository.ts';
import { head } from '../system/text/plain.ts';
import { withTimeout } from '../system/time.ts';
import { prepareListing } from './changes.ts';
import { FileReader } from './read-files.ts';
import { addRecord } from './records.ts';
import { type Saved, saveState, worktreeOf } from './save.ts';
import type { LeftOut, Loss } from './states.ts';
import { findVanished } from './vanished.ts';

/** All that one command is held up, before and after it together. */
const LONGEST_WAIT_MS = 2000;
const COMMAND_LIMIT = 500;
/** Old releases announce a command before the user has allowed it, and one that is refused never ends. */
const MOST_WATCHED = 50;

export type Command = { id: string; text: string; cwd: string; folder: SessionFolder };

export type GuardListener = {
  /** Runs work that may outlast its caller's wait. It reports a failure and never rejects. */
  run(work: () => Promise<void>): Promise<void>;
  onLoss(loss: Loss): void;
  /** A command is about to run, or has begun, and these files have no copy. */
  onLeftOut(leftOut: LeftOut[], command: string): void;
};

type Watch = {
  command: Command;
  startedAt: number;
  waitedMs: number;
  saved: Saved[];
  /** The full paths whose loss was put down to another command while this one ran. */
  alreadyTold: Set<string>;
};

/** Saves the uncommitted files of a run's worktrees, one state at a time, and notices what a command makes vanish. */
export class WorktreeGuard {
  private readonly inOrder = pLimit(1);
  private readonly reader = new FileReader();
  private readonly watches = new Map<string, Watch>();
  /** The worktrees with a routine save that has not begun, which makes another needless. */
  private readonly queued = new Set<string>();

  constructor(
    private readonly listener: GuardListener,
    private readonly longestWaitMs = LONGEST_WAIT_MS,
  ) {}

  /** Uses the time before the first prompt, so that the first turn shares the machine with as little as possible. */
  prepare(cwd: string): void {
    void this.enqueue(async () => {
      const root = await worktreeOf(cwd);
      if (root) await prepareListing(root);
    });
  }

  /** Saves a state in the background. */
  save(folder: SessionFolder, cwd: string, reason: string): void {
    const place = repositoryRoot(cwd);
    const key = `${folder.path}\0${place}`;
    if (!place || this.queued.has(key)) return;
    this.queued.add(key);
    void this.enqueue(async () => {
      this.queued.delete(key);
      const root = await worktreeOf(cwd);
      if (root) await saveState({ folder, root, reader: this.reader }, reason);
    });
  }

  /** Resolves when the command may run. If the time is up first, the saving goes on beside it. */
  async beforeCommand(command: Command): Promise<void> {
    const { text, cwd, folder } = command;
    const places = placesAtRisk(text).map((place) => repositoryRoot(resolve(cwd, expandHome(place))));
    // A variable or a glob may stand for anything, so the command's own folder always counts.
    const roots = new Set([repositoryRoot(cwd), ...places].flatMap((root) => root ?? []));
    if (places.length === 0 || roots.size === 0) return;
    const watch: Watch = { command, startedAt: Date.now(), waitedMs: 0, saved: [], alreadyTold: new Set() };
    this.watches.set(command.id, watch);
    for (const id of [...this.watches.keys()].slice(0, -MOST_WATCHED)) this.watches.delete(id);
    let beganAt: number | undefined;
    const saving = [...roots].map((place) =>
      this.enqueue(async () => {
        const root = await worktreeOf(place);
        // A submodule's files are in the state of the worktree around it.
        if (!root || watch.saved.some((saved) => covers(saved, root))) return;
        const request = { folder, root, reader: this.reader, commandBeganAt: () => beganAt };
        const saved = await saveState(request, reasonBefore(text));
        watch.saved.push(saved);
        if (saved.state.leftOut.length > 0) this.listener.onLeftOut(saved.state.leftOut, text);
      }),
    );
    await withTimeout(this.longestWaitMs, Promise.all(saving));
    beganAt = Date.now();
    watch.waitedMs = beganAt - watch.startedAt;
  }

  /** Waits for the rest of the command's time, so that the agent can hear of a loss with the command's result. */
  async afterCommand(id: string): Promise<void> {
    const watch = this.watches.get(id);
    if (!watch) return;
    await withTimeout(
      this.longestWaitMs - watch.waitedMs,
      this.enqueue(async () => {
        if (!this.watches.delete(id)) return;
        for (const saved of watch.saved) await this.reportLoss(watch, saved);
      }),
    );
  }

  /** Gives the work that is under way its last moments before the process ends. False if they were not enough. */
  async finish(): Promise<boolean> {
    return (
      (await withTimeout(
        this.longestWaitMs,
        this.inOrder(() => true),
      )) ?? false
    );
  }

  private async reportLoss(watch: Watch, saved: Saved): Promise<void> {
    const { command, startedAt, alreadyTold } = watch;
    const { folder, text } = command;
    const { id: stateId, root, files } = saved.state;
    const vanished = await findVanished({ folder, root, reader: this.reader }, saved, { text, startedAt });
    const paths = vanished.filter((path) => !alreadyTold.has(join(root, path)));
    if (paths.length === 0) return;
    for (const other of this.watches.values()) for (const path of paths) other.alreadyTold.add(join(root, path));
    const loss = {
      command: head(text, COMMAND_LIMIT),
      stateId,
      root,
      paths,
      isWholeState: paths.length === files.length,
    };
    this.listener.onLoss(await addRecord(folder, 'losses', { createdAt: new Date().toISOString(), ...loss }));
  }

  private enqueue(work: () => Promise<void>): Promise<void> {
    return this.listener.run(() => this.inOrder(work));
  }
}

export function reasonBefore(command: string): string {
  return `before: ${head(command, COMMAND_LIMIT)}`;
}

function covers({ state, repositories }: Saved, root: string): boolean {
  return repositories.some(({ prefix }) => resolve(state.root, prefix) === root);
}
