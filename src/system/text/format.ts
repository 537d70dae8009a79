import prettyBytes from 'pretty-bytes';
import prettyMilliseconds from 'pretty-ms';

export function formatNumber(amount: number): string {
  return String(amount).replace(/\B(?=(\d{3})+$)/g, ',');
}

export function count(amount: number, noun: string, plural = `${noun}s`): string {
  return `${formatNumber(amount)} ${amount === 1 ? noun : plural}`;
}

export function formatBytes(bytes: number): string {
  return prettyBytes(bytes);
}

/** The largest unit alone, as in "3 hours". */
export function formatDuration(ms: number): string {
  return prettyMilliseconds(Math.max(ms || 0, 1000), { compact: true, verbose: true });
}

export function formatAge(isoTime: string): string {
  return `${formatDuration(Date.now() - Date.parse(isoTime))} ago`;
}
