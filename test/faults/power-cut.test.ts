// `kill -9` leaves the page cache, so it cannot show a missing fsync. This keeps a model of what has been synced, and
// builds from it the disk that a power cut would leave, just before each sync takes effect.

import { fstatSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { open } from 'node:fs/promises';
import { join } from 'node:path';
import { expect, it, onTestFinished, vi } from 'vitest';
import { emptyDigest } from '../../src/claude/transcript/digest.ts';
import { readCheckpoint, saveCheckpoint } from '../../src/handoff/checkpoint.ts';
import { sessionFolder } from '../../src/store/session-folder.ts';
import { readIndex } from '../../src/store/transcript-index.ts';
import { Mirror } from '../../src/transcripts/mirror.ts';
import { findSnapshot } from '../../src/transcripts/snapshots.ts';
import { verifyTranscript } from '../../src/transcripts/verify.ts';
import { madeUpSession, readText, scratchDir } from '../rig/index.ts';

const identityOf = ({ ino, birthtimeNs }) => `${ino}:${birthtimeNs}`;
const entriesIn = (dir) =>
  readdirSync(dir, { withFileTypes: true }).map((entry) => ({
    name: entry.name,
    isDir: entry.isDirectory(),
    id: identityOf(statSync(join(dir, entry.name), { bigint: true })),
  }));

/** Calls `onCut` with a function that writes the surviving tree. `keepsNames` is a disk that wrote folders early. */
async function watchSyncs(root, onCut) {
  const synced = new Map();
  const writeTree = (keepsNames, from, id, to) => {
    mkdirSync(to, { recursive: true });
    for (const entry of (keepsNames ? entriesIn(from) : synced.get(id)) ?? []) {
      if (entry.isDir) writeTree(keepsNames, join(from, entry.name), entry.id, join(to, entry.name));
      else writeFileSync(join(to, entry.name), synced.get(entry.id) ?? '');
    }
  };
  const cut = () =>
    onCut((keepsNames, to) => writeTree(keepsNames, root, identityOf(statSync(root, { bigint: true })), to));
  const sample = await open(root);
  await sample.close();
  for (const method of ['sync', 'datasync']) {
    const spy = vi.spyOn(Object.getPrototypeOf(sample), method).mockImplementation(async function () {
      const path = `/dev/fd/${this.fd}`;
      const stats = fstatSync(this.fd, { bigint: true });
      cut();
      synced.set(identityOf(stats), stats.isDirectory() ? entriesIn(path) : readFileSync(path));
    });
    onTestFinished(() => spy.mockRestore());
  }
  return cut;
}

it.skipIf(process.platform !== 'linux')(
  'keeps every acknowledged snapshot, side file and checkpoint, wherever the power fails',
  async () => {
    const root = scratchDir();
    const session = madeUpSession();
    const folderIn = (dir) => sessionFolder(join(dir, 'a/b/backups'), session.id);
    const folder = folderIn(root);
    const acknowledged = { snapshots: [], sideFiles: [], steps: [] };
    const disks = [];
    const cut = await watchSyncs(root, (writeTree) => {
      for (const keepsNames of [false, true]) {
        disks.push({ dir: scratchDir(), ...structuredClone(acknowledged) });
        writeTree(keepsNames, disks.at(-1).dir);
      }
    });

    const mirror = new Mirror({ folder, source: { transcriptPath: session.path } });
    for (let round = 0; round < 4; round++) {
      if (round === 2) rmSync(session.path);
      session.append(session.talk.user(`request ${round}`));
      await mirror.poll();
      session.append(session.talk.reply(`reply ${round}`), session.talk.boundary());
      const sideFile = `subagents/deep/${round}/agent-a.jsonl`;
      session.writeSide(sideFile, session.talk.reply('a report'));
      const { id } = await mirror.save({ snapshot: 'manual' });
      acknowledged.snapshots.push({ id, text: readText(session.path) });
      acknowledged.sideFiles.push(sideFile);
      await saveCheckpoint(
        folder,
        { input: { task: 't', nextAction: 'Edit a.ts', completedSteps: [`${round}`] } },
        emptyDigest(),
      );
      acknowledged.steps.push(`${round}`);
    }
    await mirror.close();
    cut();

    expect(disks.length).toBeGreaterThan(80);
    for (const { dir, snapshots, sideFiles, steps } of disks) {
      const survivor = folderIn(dir);
      const index = await readIndex(survivor);
      expect((await verifyTranscript(survivor)).problems).toEqual([]);
      for (const { id, text } of snapshots) {
        const { file, bytes } = findSnapshot(index, id);
        expect(readText(join(survivor.transcript, file)).slice(0, bytes)).toBe(text);
      }
      expect(Object.keys(index.side)).toEqual(expect.arrayContaining(sideFiles));
      expect((await readCheckpoint(survivor, emptyDigest()))?.completedSteps ?? []).toEqual(
        expect.arrayContaining(steps),
      );
    }
  },
);
