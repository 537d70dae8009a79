import { SingleBar } from 'cli-progress';

export type Progress = { extend(amount: number): void; advance(amount: number): void; stop(): void };

/** A bar in the look that all of ours share. It has not started yet. */
export function progressBar(format: string): SingleBar {
  return new SingleBar({
    format,
    barCompleteChar: '#',
    barIncompleteChar: '.',
    barsize: 24,
    clearOnComplete: true,
    linewrap: true,
  });
}

/** A bar on stderr, shown only in a terminal and only once there is something to do. It leaves no trace. */
export function startProgress(label: string, amount: number): Progress {
  const bar = progressBar(`${label} [{bar}] {percentage}%`);
  let total = 0;
  let done = 0;
  const extend = (more: number): void => {
    total += more;
    if (total > more) bar.setTotal(total);
    else if (total > 0) bar.start(total, 0);
  };
  extend(amount);
  return {
    extend,
    advance(more) {
      done += more;
      bar.update(Math.min(done, total));
    },
    stop: () => bar.stop(),
  };
}
