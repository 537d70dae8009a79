import type { WalkedStep } from '../claude/transcript/conversation.ts';
import type { SessionFolder } from '../store/session-folder.ts';
import { readLines } from '../system/fs/lines.ts';
import type { Passage } from './passages.ts';
import { OFF_BRANCH, passageOf, refOf } from './passages.ts';
import type { TextSource } from './sources.ts';
import { sourcesOf, walkSource } from './sources.ts';

const NEIGHBOURS = 3;
const NEIGHBOURING_LINES = 15;

export type Shown = { ref: string; source: string; at: string | null; text: string; isHit: boolean };

/** The messages around the one that `ref` names, whole, or the lines around one of a file. Undefined if it is not here. */
export async function around(
  folder: SessionFolder,
  ref: string,
  options: { anchor?: string; onlyTranscripts?: boolean; skips?(passage: Passage): boolean } = {},
): Promise<Shown[] | undefined> {
  const [, file, line] = /^(.+):(\d+)$/s.exec(ref) ?? [];
  for (const source of await sourcesOf(folder, options)) {
    if (file && source.name === file) return aroundLine(source, Number(line));
    const shown =
      !file &&
      source.isTranscript &&
      (await aroundRecord(walkSource(folder, source, options), source.name, ref, options.skips));
    if (shown) return shown;
  }
  return undefined;
}

async function aroundRecord(
  steps: AsyncIterable<WalkedStep>,
  label: string,
  ref: string,
  skips: (passage: Passage) => boolean = () => false,
): Promise<Shown[] | undefined> {
  // A hit is shown with the messages around it on its own branch.
  const before = { live: [] as Shown[], any: [] as Shown[] };
  let found: { shown: Shown[]; isLive: boolean; left: number } | undefined;
  for await (const { id, at = null, entries, isLive } of steps) {
    const isHit = !found && (refOf(id) === ref || id === ref);
    const shown = entries
      .flatMap((entry) => passageOf(entry) ?? [])
      .filter((passage) => !skips(passage))
      .map(({ source, text }) => ({
        ref: refOf(id),
        source: `${label}${source}${isLive ? '' : OFF_BRANCH}`,
        at,
        text,
        isHit,
      }));
    if (isHit) found = { shown: [...(isLive ? before.live : before.any), ...shown], isLive, left: NEIGHBOURS };
    else if (!found) {
      before.any = [...before.any, ...shown].slice(-NEIGHBOURS);
      if (isLive) before.live = [...before.live, ...shown].slice(-NEIGHBOURS);
    } else if (isLive === found.isLive) {
      found.shown.push(...shown);
      found.left -= shown.length;
      if (found.left <= 0) break;
    }
  }
  return found?.shown;
}

async function aroundLine({ name, paths }: TextSource, wanted: number): Promise<Shown[] | undefined> {
  for (const path of paths.toReversed()) {
    const lines: string[] = [];
    let line = 0;
    for await (const { bytes } of readLines(path))
      if (Math.abs(++line - wanted) <= NEIGHBOURING_LINES) lines.push(bytes.toString());
    if (line >= wanted)
      return [{ ref: `${name}:${wanted}`, source: name, at: null, text: lines.join(''), isHit: true }];
  }
  return undefined;
}
