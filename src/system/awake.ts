/** The clock reads itself only if nobody else has for this long. */
const TICK_MS = 2000;
/** A longer gap between two readings means that the machine was asleep or that we were suspended. */
const LONGEST_GAP_MS = 5000;

let totalMs = 0;
let readAt: number | undefined;
let ticking: NodeJS.Timeout | undefined;

/** A clock in milliseconds that stands still during sleep. Node's own steady clock runs on through it on a Mac. */
export function awakeNow(): number {
  const now = performance.now();
  ticking = ticking?.refresh() ?? setInterval(awakeNow, TICK_MS).unref();
  totalMs += Math.min(now - (readAt ?? now), LONGEST_GAP_MS);
  readAt = now;
  return totalMs;
}
