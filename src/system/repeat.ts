// Waking up costs an idle process more than the little that it then does, so all callers of `repeat` share one timer.

/** The shortest period. Three beats make a second. */
export const BEAT_MS = 333;

const onEachBeat = new Set<() => void>();
let timer: NodeJS.Timeout | undefined;

/**
 * Runs `work` every `ms`, rounded down to whole beats, and skips a turn while the last is unfinished. Returns the
 * function that stops it.
 */
export function repeat(ms: number, work: () => Promise<unknown>): () => void {
  const period = Math.max(1, Math.floor(ms / BEAT_MS));
  let beats = 0;
  let isWorking = false;

  async function onBeat(): Promise<void> {
    if (++beats % period !== 0 || isWorking) return;
    isWorking = true;
    try {
      await work();
    } finally {
      isWorking = false;
    }
  }

  onEachBeat.add(onBeat);
  timer ??= setInterval(beat, BEAT_MS);
  return () => {
    onEachBeat.delete(onBeat);
    if (onEachBeat.size > 0) return;
    clearInterval(timer);
    timer = undefined;
  };
}

function beat(): void {
  for (const onBeat of onEachBeat) onBeat();
}
