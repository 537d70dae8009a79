import { randomBytes } from 'node:crypto';
import { readdir, readFile, rm } from 'node:fs/promises';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { readHeadline } from '../store/headline.ts';
import { readManifest } from '../store/manifest.ts';
import { updateSecondHome } from '../store/second-home.ts';
import { lockDir, type SessionFolder } from '../store/session-folder.ts';
import { ifExists } from '../system/errors.ts';
import { makePrivateDir, writeDurably } from '../system/fs/durable.ts';
import { withLock } from '../system/fs/lock.ts';
import { hasSomethingToSend } from './backlog.ts';
import { Bundler } from './bundle.ts';
import { readHistory } from './catalog.ts';
import { ChangeFinder, type Finding } from './changes.ts';
import { generationOf, listContents } from './contents.ts';
import { isIdle } from './idle.ts';
import { type Ledger, ledgerDir, outboxPath, readLedger, removeLedger, writeLedger } from './ledger.ts';
import { formatName, holdsWork, NO_PARENT, parseName } from './names.ts';
import type { Replica } from './replica.ts';
import type { PushResult } from './results.ts';
import { packSegment, SEGMENT_BYTES } from './segment.ts';

export type PushOptions = {
  /** Lists the store first, to see that it still holds what we sent and whether another machine has written. */
  checks?: boolean;
  /** Is told how many of the folder's bytes each segment stood for. */
  onProgress?(bytes: number): void;
};

/** Sends one session's folder to a replica, as often as it is asked to. Any number of processes may do so. */
export class Pusher {
  private readonly finder: ChangeFinder;
  private readonly bundler: Bundler;
  private lastWritten: string | undefined;
  /** The stamps of the folder's files when all of it was last sent. They make a push with nothing to do cheap. */
  private sentStamps: string | undefined;

  constructor(
    private readonly replica: Replica,
    private readonly folder: SessionFolder,
  ) {
    this.finder = new ChangeFinder(folder);
    this.bundler = new Bundler(replica, folder.sessionId);
  }

  async push(options: PushOptions = {}): Promise<PushResult> {
    const result: PushResult = { segments: 0, bytes: 0, otherBranches: [], isBehind: false };
    if (!hasSomethingToSend(this.folder)) return result;
    const stamps = listContents(this.folder.path)
      .map(({ stamp }) => stamp)
      .join();
    if (stamps === this.sentStamps && !options.checks) return result;
    // Refuses a folder of a newer format before even a lock is written.
    await readManifest(this.folder);
    return withLock(lockDir(this.folder, 'replica'), async () => {
      const ledger = await this.loadLedger(options, result);
      await this.deliver(ledger, result);
      await this.sendChanges(ledger, options, result);
      this.sentStamps = stamps;
      if (result.otherBranches.length > 0)
        result.isBehind = (await readHistory(this.replica, this.folder.sessionId)).branches().length === 1;
      // After ~/.claude was deleted, an old ledger that came back with the folder would start a needless branch.
      if (result.segments > 0) await updateSecondHome(this.folder);
      await this.bundler.send();
      return result;
    });
  }

  /** An empty ledger, with no `last`, if the replica lacks any of what the stored one counts on. */
  private async loadLedger({ checks }: PushOptions, result: PushResult): Promise<Ledger> {
    const { replica, folder } = this;
    const { recipient } = await replica.publicKey();
    const history = checks ? await readHistory(replica, folder.sessionId) : undefined;
    const branches = history?.branches() ?? [];
    const ledger = await readLedger(folder, replica.url);
    const last = parseName(ledger?.last ?? '');
    if (ledger?.recipient === recipient && last) {
      const isWaiting = (await readdir(ledgerDir(folder, replica.url))).includes(ledger.last);
      const confirmed = isWaiting ? { number: last.number - 1, writer: last.parent } : last;
      result.otherBranches = branches
        .filter(({ chain }) => {
          const shared = chain[confirmed.number - 1]?.writer === confirmed.writer ? confirmed.number : 0;
          return chain.slice(shared).some((segment) => holdsWork(segment) && segment.name !== ledger.last);
        })
        .map(({ name }) => name);
      if (!history || history.reaches(confirmed)) return ledger;
    }
    result.otherBranches = branches.filter(({ missing }) => !missing).map(({ name }) => name);
    await removeLedger(folder, replica.url);
    return { last: '', recipient, writtenAt: '', files: new Map() };
  }

  private async sendChanges(ledger: Ledger, { onProgress }: PushOptions, result: PushResult): Promise<void> {
    const dropped = await this.finder.findDropped(ledger.files);
    let batch: Finding[] = [];
    let room = SEGMENT_BYTES;
    const send = async (removed: string[]): Promise<void> => {
      await this.record(ledger, batch, removed);
      await this.deliver(ledger, result);
      onProgress?.(SEGMENT_BYTES - room);
      batch = [];
      room = SEGMENT_BYTES;
    };
    for await (const finding of this.finder.find(new Map(ledger.files))) {
      const bytes = finding.change && 'bytes' in finding.change ? finding.change.bytes.length : 0;
      const isSecondTranscript = generationIn([finding]) !== undefined && generationIn(batch) !== undefined;
      if (batch.length > 0 && (bytes > room || isSecondTranscript)) await send([]);
      batch.push(finding);
      room -= bytes;
    }
    if (batch.length > 0 || dropped.length > 0) await send(dropped);
  }

  /**
   * Puts the next segment into the outbox, and then names it in the ledger. A push that is killed at any moment is
   * thus followed by one that sends the same bytes under the same name, and never by a second version of the segment.
   */
  private async record(ledger: Ledger, findings: Finding[], removed: string[]): Promise<void> {
    const { replica, folder } = this;
    const changes = findings.flatMap(({ change }) => change ?? []);
    let packed: Uint8Array | undefined;
    if (changes.length > 0 || removed.length > 0) {
      const name = this.nameAfter(ledger.last, findings);
      const about = {
        title: (await readHeadline(folder)).title,
        cwd: (await readManifest(folder))?.cwd,
        host: hostname(),
      };
      packed = packSegment({ key: `${folder.sessionId}/${name}`, about, changes, removed });
      const sealed = await (await replica.publicKey()).encrypt(packed);
      await makePrivateDir(ledgerDir(folder, replica.url));
      await writeDurably(outboxPath(folder, replica.url, name), sealed);
      Object.assign(ledger, { last: name, writtenAt: new Date().toISOString(), pulled: undefined });
      this.lastWritten = name;
    }
    for (const { path, entry } of findings) ledger.files.set(path, entry);
    for (const path of removed) ledger.files.delete(path);
    await writeLedger(folder, replica.url, ledger);
    if (packed) this.bundler.add(ledger.last, packed);
  }

  private nameAfter(previous: string, findings: Finding[]): string {
    const { number = 0, writer: parent = NO_PARENT } = parseName(previous) ?? {};
    // The writer's name is never stored, so a copy of the folder, or of the whole machine, cannot write under it.
    const writer = previous === this.lastWritten ? parent : randomBytes(NO_PARENT.length / 2).toString('hex');
    const lines = findings.find((finding) => generationIn([finding]))?.change;
    // The first segment of a generation stands for a change of history, whatever its lines are.
    const addsNoWork = lines !== undefined && lines.at > 0 && 'bytes' in lines && isIdle(lines.bytes);
    return formatName({ number: number + 1, writer, parent, generation: generationIn(findings), isIdle: addsNoWork });
  }

  /** Sends the segment that waits in the outbox, and clears away what a killed push or pull left there. */
  private async deliver({ last }: Ledger, result: PushResult): Promise<void> {
    const dir = ledgerDir(this.folder, this.replica.url);
    for (const name of (await ifExists(readdir(dir))) ?? []) {
      if (name === last) {
        const sealed = await readFile(join(dir, name));
        await this.replica.store.put(`${this.folder.sessionId}/${name}`, sealed);
        result.segments++;
        result.bytes += sealed.length;
      }
      if (name !== 'ledger.json') await rm(join(dir, name), { recursive: true, force: true });
    }
  }
}

function generationIn(findings: Finding[]): number | undefined {
  return findings.flatMap(({ change }) => (change && generationOf(change.path)) ?? [])[0];
}
