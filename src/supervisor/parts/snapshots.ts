import type { HookEvent } from '../../claude/hooks/events.ts';
import type { Entry } from '../../claude/transcript/entries.ts';
import type { Snapshot } from '../../store/transcript-index.ts';
import { TRANSCRIPT } from '../../transcripts/followed-transcript.ts';
import type { Part, Run, Session } from '../run.ts';

/** By the end of its second turn a session has certainly written its transcript, if it ever will. */
const TURNS_WITHOUT_TRANSCRIPT = 2;

export class SnapshotsPart implements Part {
  readonly protects = TRANSCRIPT;
  /** The one taken before the latest compaction. */
  latest: Snapshot | undefined;
  private turns = 0;
  private hasGrown = false;

  constructor(private readonly run: Run) {}

  async enter(): Promise<void> {
    this.turns = 0;
    this.hasGrown = false;
  }

  read(_entries: Entry[], { isNew }: { isNew: boolean }): void {
    this.hasGrown ||= isNew;
  }

  async onHook(event: HookEvent, { transcript }: Session): Promise<undefined> {
    if (!this.run.invocation.persistsSession) return;
    if (event.kind === 'pre-compact') {
      await transcript.settle();
      this.latest = await transcript.snapshot('pre-compact');
    }
    if (event.kind === 'turn-end' && ++this.turns === TURNS_WITHOUT_TRANSCRIPT) {
      if (!this.hasGrown) await transcript.settle();
      if (this.hasGrown || !(await transcript.catchUp(100))) return;
      this.run.messages.tell(
        'Claude Code is writing no transcript for this session, so there is none to back up. Check whether CLAUDE_CODE_CHILD_SESSION is set.',
      );
    }
  }
}
