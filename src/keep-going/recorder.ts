import pLimit from 'p-limit';
import type { Run, Session } from '../feature/run.ts';
import type { Launch } from '../store/launches.ts';
import { forgetLaunch, writeLaunch } from '../store/launches.ts';
import type { Standing } from '../store/standing.ts';
import { STANDING_REFRESH_MS, writeStanding } from '../store/standing.ts';

/** Keeps the two records that outlive a run: where it stands, and how to open its session again. */
export class Recorder {
  private readonly withLock = pLimit(1);
  private written = { sessionId: '', standing: '', launch: '', at: 0 };
  private hasTranscriptGrown = false;

  constructor(private readonly run: Run) {}

  noteTranscriptGrew(): void {
    this.hasTranscriptGrown = true;
  }

  /** The state folder was deleted, so the next save has to write the launch again. */
  noteStateLost(): void {
    this.written.launch = '';
  }

  /** `read` is called when the turn to write comes, so a burst of changes costs one write. */
  save(session: Session, read: () => { standing: Standing; launch: Launch }): Promise<void> {
    return this.withLock(async () => {
      if (!this.run.keepsHistory) return;
      const { standing, launch } = read();
      if (this.written.sessionId !== session.id)
        this.written = { sessionId: session.id, standing: '', launch: '', at: 0 };
      await Promise.all([this.saveLaunch(session, launch), this.saveStanding(session, standing)]);
    });
  }

  private async saveLaunch({ id, cwd }: Session, launch: Launch): Promise<void> {
    const isPlain = !launch.keepGoing && launch.args.length + launch.ownArguments.length === 0 && launch.cwd === cwd;
    // Only --keep-going starts a request again, so no other run stores one.
    const stored = launch.keepGoing ? launch : { ...launch, unwrittenRequest: undefined };
    const text = isPlain ? 'plain' : JSON.stringify(stored);
    if (text === this.written.launch) return;
    await (isPlain ? forgetLaunch(id) : writeLaunch(id, stored));
    this.written.launch = text;
  }

  private async saveStanding({ folder, transcript }: Session, standing: Standing): Promise<void> {
    const text = JSON.stringify(standing);
    // A reader trusts the record only while the transcript has not gone on far beyond it.
    const isDue = this.hasTranscriptGrown && Date.now() - this.written.at > STANDING_REFRESH_MS;
    const hasNothingToTell = standing.phase === 'idle' && !transcript.exists && !this.written.standing;
    if ((text === this.written.standing && !isDue) || hasNothingToTell) return;
    this.hasTranscriptGrown = false;
    await writeStanding(folder, standing);
    this.written = { ...this.written, standing: text, at: Date.now() };
  }
}
