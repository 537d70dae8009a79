import { setTimeout as sleep } from 'node:timers/promises';
import type { Digest } from '../claude/transcript/digest.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { Messages } from '../feature/messages.ts';
import type { LiveTranscript } from '../feature/run.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import type { Snapshot } from '../store/transcript-index.ts';
import type { TranscriptReader } from '../store/transcript-reader.ts';
import { stampOf } from '../system/fs/stamp.ts';
import { BEAT_MS, repeat } from '../system/repeat.ts';
import { count } from '../system/text/format.ts';
import { withTimeout } from '../system/time.ts';
import { saveDigest } from '../transcripts/backup.ts';
import { restoreOrAccept, TRANSCRIPT } from '../transcripts/health.ts';
import { type Damage, Mirror } from '../transcripts/mirror.ts';
import { OwnBranch } from './own-branch.ts';

/** Polling, unlike file watches, works on every file system and across a deletion. */
const POLL_MS = BEAT_MS;
const SAVE_DIGEST_MS = 5000;
/** The reader's cache is large, and losing it only means reading the transcript again, so it is written seldom. */
const SAVE_CACHE_MS = 60_000;
/** Claude Code writes its queued rows every 100 ms, so a file that is still for longer is complete. */
const QUIET_MS = 200;
const LAG_LIMIT_MS = 3000;
/** The first read of a huge transcript takes longer than anyone should wait for a brief. */
const READ_LIMIT_MS = 5000;

export type FollowedOptions = {
  folder: SessionFolder;
  path: string;
  reader: TranscriptReader;
  messages: Messages;
  hasOpenCalls(): boolean;
  onStep(step: Step): void;
  onAnchor(anchor: string | undefined): void;
};

/** Copies a live session's transcript and parses its new lines as it grows. The two never wait for each other. */
export class FollowedTranscript implements LiveTranscript {
  readonly branch: OwnBranch;
  private readonly source: { transcriptPath: string };
  private readonly mirror: Mirror;
  private readonly stops: (() => void)[] = [];
  private readStamp: string | undefined;
  private reading: Promise<unknown> | undefined;
  private isDigestSaved = true;
  private isClosed = false;
  private countCompaction: Promise<void> | undefined;

  constructor(private readonly options: FollowedOptions) {
    this.source = { transcriptPath: options.path };
    this.branch = new OwnBranch(options.onAnchor);
    this.mirror = new Mirror({
      folder: options.folder,
      source: this.source,
      trustsStamps: true,
      owns: () => options.reader.conversation.latest.owns,
      onDamage: (damage) => this.reportDamage(damage),
    });
  }

  get path(): string {
    return this.source.transcriptPath;
  }

  get exists(): boolean {
    return stampOf(this.path) !== undefined;
  }

  get contextTokens(): number {
    return this.options.reader.conversation.latest.contextTokens;
  }

  start(): void {
    this.stops.push(
      repeat(POLL_MS, () => this.copy({ everywhere: false })),
      repeat(POLL_MS, () => this.read()),
      repeat(SAVE_DIGEST_MS, () => this.saveDigest()),
      repeat(SAVE_CACHE_MS, () => this.saveCache()),
    );
  }

  /** Claude Code has said where the transcript is. Old releases go on naming its former place after it has moved. */
  notePath(path: string): void {
    if (!this.exists) this.source.transcriptPath = path;
  }

  isLive(recordId: string): boolean {
    return this.options.reader.conversation.isLive(recordId, this.branch.anchor);
  }

  async digest(): Promise<Digest & { isWhole: boolean }> {
    const isWhole = await this.catchUp(READ_LIMIT_MS, { checksEdits: true });
    return { ...this.options.reader.conversation.digest(this.branch.anchor), isWhole };
  }

  async copy({ everywhere = true } = {}): Promise<void> {
    const { messages } = this.options;
    // After the run has left the session, only a subagent that outlived it can still write to its files.
    const copy = (): Promise<unknown> =>
      this.isClosed ? this.mirror.save().finally(() => this.mirror.close()) : this.mirror.poll({ everywhere });
    if (await messages.guard(TRANSCRIPT, copy)) messages.recovered(TRANSCRIPT);
  }

  async catchUp(limitMs: number = READ_LIMIT_MS, { checksEdits = false } = {}): Promise<boolean> {
    const read = this.read({ checksEdits }).then(() => true);
    return (await withTimeout(limitMs, read)) ?? false;
  }

  async settle(): Promise<void> {
    const deadline = Date.now() + LAG_LIMIT_MS;
    for (let stamp = stampOf(this.path), stillSince = Date.now(); Date.now() < deadline; await sleep(20)) {
      await this.catchUp(deadline - Date.now());
      if (stamp !== stampOf(this.path)) [stamp, stillSince] = [stampOf(this.path), Date.now()];
      if (!this.options.hasOpenCalls() && Date.now() - stillSince >= QUIET_MS) return;
    }
  }

  snapshot(reason: string): Promise<Snapshot | undefined> {
    return this.options.messages.guard(TRANSCRIPT, () => this.mirror.save({ snapshot: reason }));
  }

  async close(): Promise<void> {
    for (const stop of this.stops) stop();
    // The last lines may name a plan file, which the final snapshot should include.
    await this.catchUp(POLL_MS);
    const { messages, folder } = this.options;
    if (await this.snapshot('session-end')) messages.recovered(TRANSCRIPT);
    await this.mirror.close();
    this.isClosed = true;
    const fault = messages.faults.get(TRANSCRIPT);
    if (fault && this.exists)
      messages.tellAtExit(
        `The backup of this session is incomplete. ${fault} Then run: claude-safe backup ${folder.sessionId}`,
      );
    if (await this.catchUp()) await Promise.all([this.saveDigest(), this.saveCache()]);
  }

  private async read({ checksEdits = false } = {}): Promise<void> {
    const { reader, messages } = this.options;
    const stamp = stampOf(this.path);
    if (stamp !== this.readStamp || checksEdits) {
      this.readStamp = stamp;
      this.isDigestSaved &&= stamp === undefined;
      this.reading = messages.guard('the brief', () =>
        reader.read(this.path, { checksEdits, listener: (step) => this.take(step) }),
      );
    }
    await this.reading;
  }

  private take(step: Step): void {
    this.isDigestSaved = false;
    this.branch.noteStep(step);
    this.options.onStep(step);
    // A compaction is counted at once, so that `kill -9` cannot leave the manifest's count too low.
    if (step.entries.some(({ kind }) => kind === 'boundary'))
      this.countCompaction ??= this.reading?.then(() => this.saveDigest());
  }

  private async saveDigest(): Promise<void> {
    const { reader, folder, messages } = this.options;
    this.countCompaction = undefined;
    if (this.isDigestSaved || this.stops.length === 0) return;
    this.isDigestSaved = true;
    await messages.guard(TRANSCRIPT, () => saveDigest(folder, reader.conversation.digest(this.branch.anchor)));
  }

  private async saveCache(): Promise<void> {
    await this.options.messages.guard(TRANSCRIPT, () => this.options.reader.save());
  }

  private reportDamage({ kind, lostMessages }: Damage): void {
    const { folder, messages } = this.options;
    const loss = lostMessages ? ` and lost ${count(lostMessages, 'message')}` : '';
    const advice = kind === 'rewritten' ? restoreOrAccept(folder.sessionId) : `claude-safe restore ${folder.sessionId}`;
    const text = `This session's transcript was ${kind}${loss}. Our copy is kept. After you exit, run: ${advice}`;
    messages.tell(text, { key: `damage to ${folder.sessionId}`, alsoAtExit: true });
  }
}
