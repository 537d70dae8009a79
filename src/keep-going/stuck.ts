import { taskOutputDirs } from '../claude/cli/task-output.ts';
import { describeCall } from '../claude/transcript/call-line.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import { listSideFiles } from '../claude/transcript/side-files.ts';
import { viewOfCall } from '../claude/transcript/tool-calls.ts';
import type { Run, Session } from '../feature/run.ts';
import { awakeNow } from '../system/awake.ts';
import { statIfExists } from '../system/fs/stamp.ts';
import { listFiles } from '../system/fs/tree.ts';
import { shortHash } from '../system/text/hash.ts';

const MOST_FAILURES = 20;
const SILENCE_MINUTES = 30;
/** How often a silent turn's subagents and commands are looked at. */
const OUTPUT_POLL_MS = 60_000;

/** Notices a turn that gets nowhere. It only says so, since a slow turn can look just the same. */
export class Stuck {
  private readonly calls = new Map<string, { key: string; line: string }>();
  private failing: { key: string; line: string; times: number } | undefined;
  private heardAt = awakeNow();
  private output = { lookedAt: 0, writtenAt: 0 };

  constructor(private readonly run: Run) {
    run.events.on('noticing a stuck turn', {
      step: ({ step, isNew }) => {
        for (const entry of isNew ? step.entries : []) this.note(entry);
      },
    });
  }

  /** Why the running turn counts as stuck, if it does. */
  async look(session: Session): Promise<string | undefined> {
    const { turn, openCalls } = this.run.live.state;
    if (turn.phase !== 'working') {
      this.heardAt = awakeNow();
      return undefined;
    }
    if (this.failing && this.failing.times >= MOST_FAILURES)
      return `Repeating a call that has failed ${MOST_FAILURES} times in a row: ${this.failing.line}`;
    if (awakeNow() - Math.max(this.heardAt, this.output.lookedAt) >= OUTPUT_POLL_MS) await this.lookAtOutput(session);
    if (awakeNow() - this.heardAt < SILENCE_MINUTES * 60_000) return undefined;
    const [call] = openCalls.values();
    return `Silent for ${SILENCE_MINUTES} minutes, ${call ? `in: ${describeCall(call)}` : 'waiting for the model.'}`;
  }

  private note(entry: Entry): void {
    if (['request', 'reply', 'thinking', 'tool-call', 'tool-result'].includes(entry.kind)) this.heardAt = awakeNow();
    if (entry.kind === 'request') this.failing = undefined;
    if (entry.kind === 'tool-call') {
      // The agent describes the same command in other words each time.
      const input = viewOfCall(entry.tool, entry.input).command ?? entry.input;
      this.calls.set(entry.toolUseId, {
        key: shortHash(JSON.stringify([entry.tool, input])),
        line: describeCall(entry),
      });
    }
    if (entry.kind !== 'tool-result') return;
    const call = this.calls.get(entry.toolUseId);
    const before = this.failing?.key === call?.key ? (this.failing?.times ?? 0) : 0;
    this.calls.delete(entry.toolUseId);
    this.failing = call && entry.isError ? { ...call, times: before + 1 } : undefined;
  }

  /** A subagent or a command that still writes is at work. A server's log says nothing about a turn with no open call. */
  private async lookAtOutput(session: Session): Promise<void> {
    const files = this.run.live.state.openCalls.size > 0 ? await listOutput(session) : [];
    const writtenAt = files.reduce((latest, path) => Math.max(latest, statIfExists(path)?.mtimeMs ?? 0), 0);
    if (writtenAt > this.output.writtenAt && Date.now() - writtenAt < 2 * OUTPUT_POLL_MS) this.heardAt = awakeNow();
    this.output = { lookedAt: awakeNow(), writtenAt };
  }
}

async function listOutput(session: Session): Promise<string[]> {
  const ofCommands = (await Promise.all(taskOutputDirs(session).map((dir) => listFiles(dir)))).flat();
  return [...ofCommands, ...listSideFiles(session.transcript.path)].map(({ path }) => path);
}
