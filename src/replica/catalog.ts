// What a replica holds: looking at it, checking it, and removing from it.

import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import pLimit from 'p-limit';
import type { SessionFolder } from '../store/session-folder.ts';
import { explain, hasCode, SafeError } from '../system/errors.ts';
import { isTemporaryName } from '../system/fs/durable.ts';
import { hashOfStart } from '../system/fs/file-hash.ts';
import { totalBytes } from '../system/fs/tree.ts';
import { type Branch, History, passesThrough } from './branches.ts';
import { listContents } from './contents.ts';
import { readLedger } from './ledger.ts';
import { bundlesAmong, type ListedSegment, segmentsAmong } from './names.ts';
import { Replay } from './replay.ts';
import type { Replica } from './replica.ts';
import { type About, fetchSegment, unpackSegment } from './segment.ts';
import { REQUESTS_AT_ONCE } from './stores/store.ts';

/** One branch of a session. The title, the folder and the host are null without the private key. */
export type Holding = { [Field in keyof About]-?: string | null } & {
  sessionId: string;
  branch: string;
  updatedAt: string;
  segments: number;
  bytes: number;
  problem: string | null;
};

const CANDIDATES_SHOWN = 10;

export async function readHistory({ store }: Replica, sessionId: string): Promise<History> {
  return new History(segmentsAmong(await store.list(`${sessionId}/`)));
}

/** The history of each session whose id starts with `prefix`. */
export async function readHistories({ store }: Replica, prefix: string): Promise<Map<string, History>> {
  const bySession = new Map<string, ListedSegment[]>();
  // An id keeps the case in which it was given, and uuidgen prints capitals on macOS.
  for (const spelling of new Set([prefix, prefix.toLowerCase(), prefix.toUpperCase()])) {
    if (bySession.size > 0) break;
    for (const segment of segmentsAmong(await store.list(spelling))) {
      if (!bySession.has(segment.sessionId)) bySession.set(segment.sessionId, []);
      bySession.get(segment.sessionId)?.push(segment);
    }
  }
  return new Map([...bySession].map(([sessionId, segments]) => [sessionId, new History(segments)]));
}

/** Resolves a SESSION argument among the sessions in the replica. */
export async function findInReplica(
  replica: Replica,
  prefix: string,
): Promise<{ sessionId: string; history: History }> {
  const [match, ...others] = await readHistories(replica, prefix);
  if (match && others.length === 0) return { sessionId: match[0], history: match[1] };
  if (!match)
    throw new SafeError('NOT_IN_REPLICA', `The replica has no session that starts with "${prefix}".`, {
      hint: '"claude-safe replica list" shows what it holds.',
    });
  const ids = [match, ...others].slice(0, CANDIDATES_SHOWN).map(([sessionId]) => sessionId);
  throw new SafeError('AMBIGUOUS_SESSION', `Several sessions in the replica start with "${prefix}".`, {
    hint: `Give more of the id: ${ids.join(', ')}`,
  });
}

/** The latest first. */
export async function listHoldings(replica: Replica, canRead: boolean): Promise<Holding[]> {
  const branches = [...(await readHistories(replica, '')).values()].flatMap((history) => history.branches());
  branches.sort((a, b) => b.last.modifiedAt - a.last.modifiedAt);
  return pLimit(REQUESTS_AT_ONCE).map(branches, async (branch): Promise<Holding> => {
    const { name, last, chain } = branch;
    const { about, problem } = canRead ? await readAbout(replica, last) : {};
    return {
      sessionId: last.sessionId,
      branch: name,
      updatedAt: new Date(last.modifiedAt).toISOString(),
      segments: last.number,
      bytes: totalBytes(chain),
      title: about?.title ?? null,
      cwd: about?.cwd ?? null,
      host: about?.host ?? null,
      problem: gapIn(branch)?.message ?? problem ?? null,
    };
  });
}

export function gapIn({ missing, last }: Branch): SafeError | undefined {
  if (missing === undefined) return undefined;
  return new SafeError(
    'DAMAGED_SEGMENT',
    `Segment ${missing} of session ${last.sessionId} is missing from the replica.`,
  );
}

/** Whether the replica has every file of the folder, byte for byte. To be sure, this downloads and checks it all. */
export async function holdsAllOf(replica: Replica, folder: SessionFolder): Promise<boolean> {
  // What a restore or a pull has put aside never leaves this machine.
  if (existsSync(join(folder.transcript, 'replaced'))) return false;
  const last = (await readLedger(folder, replica.url))?.last;
  const branch =
    last && (await readHistory(replica, folder.sessionId)).branches().find((each) => passesThrough(each, last));
  if (!branch) return false;
  const chain = branch.chain.slice(0, branch.chain.findIndex(({ name }) => name === last) + 1);
  // A sound bundle would hide a damaged segment, which a recovery by hand needs.
  const segments = chain.map((segment) => ({ ...segment, bundle: undefined }));
  const replay = new Replay();
  if (await replay.run(replica, segments)) return false;
  for (const { path, size } of listContents(folder.path)) {
    const sha256 = (await hashOfStart(join(folder.path, path), size))?.digest('hex');
    if (sha256 === undefined || sha256 !== replay.files.get(path)?.sha256) return false;
  }
  return true;
}

/** The latest go first, so that a removal that is cut short leaves a history without a gap. */
export async function removeFromReplica(
  { store }: Replica,
  sessionId: string,
): Promise<{ segments: number; bytes: number }> {
  const objects = await store.list(`${sessionId}/`);
  const segments = segmentsAmong(objects).sort((a, b) => b.number - a.number);
  const bundles = bundlesAmong(objects);
  const halfWritten = objects.filter(({ key }) => isTemporaryName(basename(key)));
  await pLimit(REQUESTS_AT_ONCE).map([...halfWritten, ...bundles, ...segments], ({ key }) => store.remove(key));
  return { segments: segments.length, bytes: totalBytes([...bundles, ...segments]) };
}

async function readAbout(replica: Replica, listed: ListedSegment): Promise<{ about?: About; problem?: string }> {
  try {
    return { about: unpackSegment(await fetchSegment(replica, listed), listed).about };
  } catch (error) {
    if (hasCode(error, 'WRONG_KEY', 'DAMAGED_SEGMENT', 'NEWER_FORMAT')) return { problem: explain(error) };
    throw error;
  }
}
