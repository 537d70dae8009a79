export type Queue = <T>(work: () => Promise<T>) => Promise<T>;

/** Runs jobs one at a time, in order. A failure reaches its own caller and does not hold up the next job. */
export function createQueue(): Queue {
  let last: Promise<unknown> = Promise.resolve();
  return (work) => {
    const result = last.then(work);
    last = Promise.allSettled([result]).then(() => undefined);
    return result;
  };
}

/** Resolves to `undefined` if `work` takes longer than `ms`. The work itself goes on. */
export async function within<T>(ms: number, work: Promise<T>): Promise<T | undefined> {
  let timer: NodeJS.Timeout | undefined;
  const expiry = new Promise<undefined>((resolve) => {
    timer = setTimeout(resolve, ms, undefined);
  });
  try {
    return await Promise.race([work, expiry]);
  } finally {
    clearTimeout(timer);
  }
}

/** Runs `work` every `ms`, skipping a turn while the last is unfinished. Returns the function that stops it. */
export function repeat(ms: number, work: () => Promise<unknown>): () => void {
  let isWorking = false;
  const timer = setInterval(async () => {
    if (isWorking) return;
    isWorking = true;
    try {
      await work();
    } finally {
      isWorking = false;
    }
  }, ms);
  return () => clearInterval(timer);
}

export async function waitWhile(condition: () => boolean, limitMs: number, pollMs = 10): Promise<void> {
  const deadline = Date.now() + limitMs;
  while (condition() && Date.now() < deadline) await new Promise((resolve) => setTimeout(resolve, pollMs));
}
