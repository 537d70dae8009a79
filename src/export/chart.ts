import { count } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import type { Account } from './account.ts';
import { escaped } from './html-text.ts';
import { eventRef } from './items.ts';
import type { Tally } from './tally.ts';
import { timeOf } from './text.ts';

const WIDTH = 1000;
const HEIGHT = 100;
/** A longer pause is drawn this long, so that a night of waiting does not squeeze the work aside. */
const LONGEST_GAP_MS = 10 * 60_000;

type Mark = { kind: 'compaction' | 'error' | 'restart'; time: number; ref: string; label: string };

const SIGNS = { compaction: '▼', error: '✕', restart: '↻' };

/** The context's size over time, with a link for each compaction, error and restart. */
export function chartOf({ events }: Account, { fill, compactions, errors }: Tally): string {
  const mark = (kind: Mark['kind'], at: string | null, ref: string, what: string): Mark[] =>
    Date.parse(at ?? '') ? [{ kind, ref, time: Date.parse(at ?? ''), label: `${what}, ${timeOf(at)}` }] : [];
  const marks = [
    ...compactions.flatMap(({ at, ref }) => mark('compaction', at, ref, 'Compaction')),
    ...errors.flatMap(({ at, ref, text }) => mark('error', at, ref, shorten(oneLine(text), 100))),
    ...events.flatMap(({ kind, at }) => (kind === 'restart' ? mark('restart', at, eventRef(at), 'Restart') : [])),
  ];
  if (fill.length === 0) return '';
  const times = [...new Set([...fill.map(([time]) => time), ...marks.map(({ time }) => time)])].sort((a, b) => a - b);
  const xOf = scaleOf(times);
  const peak = fill.reduce((most, [, tokens]) => Math.max(most, tokens), 1);
  // The highest and the last value in each column are all that can be seen.
  const columns = new Map<number, [most: number, last: number]>();
  for (const [time, tokens] of fill.toSorted(([a], [b]) => a - b))
    columns.set(xOf(time), [Math.max(columns.get(xOf(time))?.[0] ?? 0, tokens), tokens]);
  const path = [...columns]
    .map(
      ([x, values]) =>
        `H${x}${[...new Set(values)].map((tokens) => `V${(HEIGHT - (tokens / peak) * HEIGHT).toFixed(1)}`).join('')}`,
    )
    .join('');
  const links = marks.map(
    ({ kind, time, ref, label }) =>
      `<a class="mark ${kind}" style="left:${xOf(time) / (WIDTH / 100)}%" href="#${escaped(ref)}" title="${escaped(label)}" aria-label="${escaped(label)}">${SIGNS[kind]}</a>`,
  );
  const [from, to] = [times[0], times.at(-1)].map((time) => timeOf(new Date(time ?? 0).toISOString()));
  return `<figure><figcaption>Context, up to ${count(peak, 'token')} <span><b class="compaction">▼</b> compaction <b class="error">✕</b> error <b class="restart">↻</b> restart</span></figcaption>
<div class="plot"><svg viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="The size of the context over time"><path d="M0 ${HEIGHT}${path}H${WIDTH}V${HEIGHT}"/></svg>${links.join('')}</div>
<div class="axis"><span>${from}</span><span>${to}</span></div></figure>`;
}

function scaleOf(times: number[]): (time: number) => number {
  const places = new Map<number, number>();
  let length = 0;
  for (const [index, time] of times.entries()) {
    length += Math.min(time - (times[index - 1] ?? time), LONGEST_GAP_MS);
    places.set(time, length);
  }
  return (time) => Math.round(((places.get(time) ?? 0) / (length || 1)) * WIDTH);
}
