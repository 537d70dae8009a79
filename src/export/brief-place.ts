import type { Item } from './item.ts';
import { BRIEF, SUMMARY } from './item.ts';

/** After the user's own /compact the brief travels with the next prompt, so it comes a few items after the summary. */
const LOOK_AHEAD = 40;

/** Moves the brief of each compaction up to its summary, and drops the second copy of a brief that we saved ourselves. */
export async function* withBriefsInPlace(items: AsyncIterable<Item>): AsyncGenerator<Item> {
  let held: Item[] | undefined;
  let latest = '';
  for await (const item of items) {
    const brief = item.kind === 'folded' && item.label === BRIEF ? item.parts[0]?.text : undefined;
    if (brief && latest && (brief.includes(latest) || latest.includes(brief))) continue;
    latest = item.kind === 'user' || item.kind === 'reply' || item.kind === 'compaction' ? '' : (brief ?? latest);
    const isAwaited = brief?.includes('written after a compaction') === true;
    if (held && !isAwaited && item.kind !== 'compaction' && held.length < LOOK_AHEAD) {
      held.push(item);
      continue;
    }
    yield* isAwaited ? [item, ...(held ?? [])] : [...(held ?? []), item];
    held = item.kind === 'folded' && item.label === SUMMARY ? [] : undefined;
  }
  yield* held ?? [];
}
