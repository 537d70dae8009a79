import { setTimeout as sleep } from 'node:timers/promises';
import type { Entry } from '../claude/transcript/entries.ts';
import type { TranscriptRecord } from '../claude/transcript/records.ts';
import { updateManifest } from '../store/manifest.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import type { Messages } from '../supervisor/messages.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { count } from '../system/text/format.ts';
import { repeat, withTimeout } from '../system/time.ts';
import { noteDigest } from '../transcripts/backup.ts';
import type { Digest } from '../transcripts/digest.ts';
import { type Damage, Mirror } from '../transcripts/mirror.ts';
import type { TranscriptReader } from '../transcripts/reader.ts';

export const TRANSCRIPT = 'the transcript';

/** Polling, unlike file watches, works on every file system and across a deletion. */
const POLL_MS = 300;
const SAVE_DIGEST_MS = 5000;
/** Claude Code writes its queued rows every 100 ms, so a file that is still for longer is complete. */
const QUIET_MS = 200;
const LAG_LIMIT_MS = 3000;
/** The first read of a huge transcript takes longer than anyone should wait for a brief. */
const READ_LIMIT_MS = 5000;

export type FollowOptions = {
  folder: SessionFolder;
  path: string;
  reader: TranscriptReader;
  messages: Messages;
  onEntries(entries: Entry[], record: TranscriptRecord): void;
};

/** A live session's transcript: mirrored, and read, as it grows. Neither waits for the other. */
export class FollowedTranscript {
  readonly source: { transcriptPath: string };
  private readonly mirror: Mirror;
  private readonly openCalls = new Set<string>();
  private readonly stops: (() => void)[] = [];
  private readStamp: string | undefined;
  private reading: Promise<unknown> | undefined;

  constructor(private readonly options: FollowOptions) {
    this.source = { transcriptPath: options.path };
    this.mirror = new Mirror({
      folder: options.folder,
      source: this.source,
      onDamage: (damage) => this.reportDamage(damage),
    });
  }

  get digest(): Digest {
    return this.options.reader.digest;
  }

  get exists(): boolean {
    return this.stamp() !== undefined;
  }

  /** Whether the main conversation is waiting for a tool. */
  get hasOpenCalls(): boolean {
    return this.openCalls.size > 0;
  }

  start(): void {
    this.stops.push(
      repeat(POLL_MS, () => this.copy()),
      repeat(POLL_MS, () => this.read()),
      repeat(SAVE_DIGEST_MS, () => this.saveDigest()),
    );
  }

  async copy(): Promise<void> {
    const { messages } = this.options;
    if (await messages.guard(TRANSCRIPT, () => this.mirror.poll())) messages.recovered(TRANSCRIPT);
  }

  /** False if there was too much to read in time. */
  async catchUp(limitMs: number = READ_LIMIT_MS): Promise<boolean> {
    return (
      (await withTimeout(
        limitMs,
        this.read().then(() => true),
      )) ?? false
    );
  }

  /** The transcript lags the hooks: waits until every tool call in it has its result and the file is still. */
  async settle(): Promise<void> {
    const deadline = Date.now() + LAG_LIMIT_MS;
    for (let stamp = this.stamp(), stillSince = Date.now(); Date.now() < deadline; await sleep(20)) {
      await this.catchUp(deadline - Date.now());
      if (stamp !== this.stamp()) [stamp, stillSince] = [this.stamp(), Date.now()];
      if (this.openCalls.size === 0 && Date.now() - stillSince >= QUIET_MS) return;
    }
  }

  snapshot(reason: string): Promise<Snapshot | undefined> {
    return this.options.messages.guard(TRANSCRIPT, () => this.mirror.save({ snapshot: reason }));
  }

  async close(): Promise<void> {
    for (const stop of this.stops) stop();
    await this.snapshot('session-end');
    await this.mirror.close();
    if (await this.catchUp()) await this.saveDigest();
  }

  private async read(): Promise<void> {
    const { reader, messages, onEntries } = this.options;
    const stamp = this.stamp();
    if (stamp !== this.readStamp) {
      this.readStamp = stamp;
      this.reading = messages.guard('the brief', () =>
        reader.read(this.source.transcriptPath, (entries, record) => {
          for (const entry of entries) this.trackCalls(entry);
          onEntries(entries, record);
        }),
      );
    }
    await this.reading;
  }

  private trackCalls(entry: Entry): void {
    if (entry.kind === 'tool-call') this.openCalls.add(entry.toolUseId);
    else if (entry.kind === 'tool-result') this.openCalls.delete(entry.toolUseId);
    else if (entry.kind === 'request' || entry.kind === 'boundary') this.openCalls.clear();
  }

  private async saveDigest(): Promise<void> {
    const { reader, folder, messages } = this.options;
    if (reader.isSaved) return;
    await messages.guard(TRANSCRIPT, async () => {
      await updateManifest(folder, (manifest) => noteDigest(manifest, reader.digest));
      await reader.save();
    });
  }

  private reportDamage({ kind, lostMessages }: Damage): void {
    const { folder, messages } = this.options;
    const loss = lostMessages ? ` and lost ${count(lostMessages, 'message')}` : '';
    const text = `This session's transcript was ${kind}${loss}. Our copy is kept. After you exit, run: claude-safe restore ${folder.sessionId}`;
    messages.tell(text, { key: `damage to ${folder.sessionId}`, alsoAtExit: true });
  }

  private stamp(): string | undefined {
    return stampOf(this.source.transcriptPath);
  }
}
