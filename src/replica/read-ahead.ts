import { totalBytes } from '../system/fs/tree.ts';
import { fetchBundle } from './bundle.ts';
import type { ListedSegment } from './names.ts';
import type { Replica } from './replica.ts';
import { fetchSegment } from './segment.ts';
import { REQUESTS_AT_ONCE } from './stores/store.ts';

/** How much may be fetched ahead of the segment that is being applied. */
const READ_AHEAD_BYTES = 4 * 1024 * 1024;

type Coming = { listed: ListedSegment; fetching: Promise<Uint8Array> };

/** Yields the segments in order, while the next ones are already on their way. */
export function* readAhead(replica: Replica, chain: ListedSegment[]): Generator<Coming> {
  const requests: Coming[][] = [];
  const queuedBytes = (): number => totalBytes(requests.flat().map(({ listed }) => listed));
  for (let at = 0; at < chain.length; ) {
    const request = requestAt(replica, chain, at);
    // A failure is met when the segment's turn comes, or never if an earlier one ends the replay.
    void Promise.allSettled(request.map(({ fetching }) => fetching));
    requests.push(request);
    at += request.length;
    while (requests.length >= REQUESTS_AT_ONCE || queuedBytes() > READ_AHEAD_BYTES) yield* requests.shift() ?? [];
  }
  yield* requests.flat();
}

/** Asks for the segment at this place, and for the rest of its bundle if the chain runs through all of that. */
function requestAt(replica: Replica, chain: ListedSegment[], at: number): Coming[] {
  const first = chain[at] as ListedSegment;
  const { bundle } = first;
  const bundled = bundle ? chain.slice(at, at + bundle.last - bundle.first + 1) : [];
  if (!bundle || bundled.at(-1)?.writer !== bundle.writer)
    return [{ listed: first, fetching: fetchSegment(replica, first) }];
  const parts = fetchBundle(replica, bundle);
  return bundled.map((listed, place) => ({
    listed,
    fetching: parts.then((found) => found[place] ?? fetchSegment(replica, listed)),
  }));
}
