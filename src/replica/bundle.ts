// A long session is thousands of small segments, and each costs a reader a request and a key exchange. So a writer also
// sends each series of its small segments as one bundle: age(one line of JSON, then the segments' gzip data).
// A bundle is only a shortcut. The segments stay, and they are read wherever a bundle is missing or unusable.

import * as z from 'zod/mini';
import { FORMAT_VERSION, parseStored } from '../store/format.ts';
import { NEWLINE } from '../system/fs/lines.ts';
import { formatBundleName, type ListedBundle, parseName, type SegmentName } from './names.ts';
import type { Replica } from './replica.ts';

export const SEGMENTS_IN_A_BUNDLE = 32;
/** A shorter series is not worth sending twice, and neither is a larger segment. */
const FEWEST_SEGMENTS = 8;
const SMALL_BYTES = 64 * 1024;
const LARGEST_BYTES = 2 * SEGMENTS_IN_A_BUNDLE * SMALL_BYTES;

const headerSchema = z.object({ key: z.string(), sizes: z.array(z.int().check(z.positive())) });

type Series = { firstKey: string; first: SegmentName; parts: Uint8Array[] };

/** Keeps the segments that this process wrote until they make a bundle, since it may have no key to read them back. */
export class Bundler {
  private open: Series | undefined;
  private readonly ready: Series[] = [];

  constructor(
    private readonly replica: Replica,
    private readonly sessionId: string,
  ) {}

  add(name: string, packed: Uint8Array): void {
    const segment = parseName(name) as SegmentName;
    const isSmall = packed.length <= SMALL_BYTES;
    if (!isSmall || segment.writer !== this.open?.first.writer) this.endSeries();
    if (!isSmall) return;
    this.open ??= { firstKey: `${this.sessionId}/${name}`, first: segment, parts: [] };
    if (this.open.parts.push(packed) === SEGMENTS_IN_A_BUNDLE) this.endSeries();
  }

  /** Call it once all the added segments are in the store. A bundle that fails is not tried again. */
  async send(): Promise<void> {
    const { store, publicKey } = this.replica;
    for (const { firstKey, first, parts } of this.ready.splice(0)) {
      // Text that the user has since deleted with `replica rm` must not come back.
      if ((await store.list(firstKey)).length === 0) continue;
      const key = `${this.sessionId}/${formatBundleName(first, parts.length)}`;
      const line = JSON.stringify({ formatVersion: FORMAT_VERSION, key, sizes: parts.map(({ length }) => length) });
      await store.put(key, await (await publicKey()).encrypt(Buffer.concat([Buffer.from(`${line}\n`), ...parts])));
    }
  }

  private endSeries(): void {
    if (this.open && this.open.parts.length >= FEWEST_SEGMENTS) this.ready.push(this.open);
    this.open = undefined;
  }
}

/** Its segments, still compressed. None if the bundle is of no use, since the segments then tell what is wrong. */
export async function fetchBundle({ store, privateKey }: Replica, listed: ListedBundle): Promise<Uint8Array[]> {
  const key = await privateKey();
  const sealed = listed.bytes <= LARGEST_BYTES && (await store.get(listed.key));
  if (!sealed) return [];
  try {
    const plain = Buffer.from(await key.decrypt(sealed));
    let at = plain.indexOf(NEWLINE) + 1;
    const header = parseStored(`Bundle ${listed.key}`, plain.toString('utf8', 0, at), headerSchema);
    if (header.key !== listed.key) return [];
    return header.sizes.map((size) => {
      at += size;
      return plain.subarray(at - size, at);
    });
  } catch {
    return [];
  }
}
