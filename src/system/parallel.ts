/** Works on a few items at a time. After a failure it starts no more, and rejects once the others have ended. */
export async function forEachFew<T>(items: T[], atOnce: number, work: (item: T) => Promise<void>): Promise<void> {
  // Leaving a loop over a generator ends the generator, and so the other workers' loops too.
  const queue = (function* () {
    yield* items;
  })();
  const workers = Array.from({ length: atOnce }, async () => {
    for (const item of queue) await work(item);
  });
  for (const result of await Promise.allSettled(workers)) if (result.status === 'rejected') throw result.reason;
}
