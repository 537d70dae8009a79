/**
 * Puts a failure in the log, for a program that otherwise keeps none. The caller has told whom it could, so a log
 * that cannot be written, or loaded, has nobody left to report to.
 */
export async function logFault(what: string, error: unknown): Promise<void> {
  const level = process.env.CLAUDE_SAFE_LOG_LEVEL === 'silent' ? 'silent' : 'error';
  await Promise.allSettled([
    import('./log.ts').then(({ openLog }) => openLog(level, () => {}).error({ err: error }, what)),
  ]);
}
