import { count } from '../system/text/format.ts';
import { eventAnchor } from './anchors.ts';
import { escaped } from './html-text.ts';
import type { Contents } from './text.ts';
import { heading, timeOf } from './text.ts';

const WIDTH = 1000;
const HEIGHT = 100;
/** A longer pause is drawn this long, so that a night of waiting does not squeeze the work aside. */
const LONGEST_GAP_MS = 10 * 60_000;
/** How far apart two signs must be so as not to cover each other, in thousandths of the chart's width. */
const GAPS = { narrow: 90, wide: 36 };

const LEGEND = {
  compaction: '<b class="compaction">Numbers</b> are compactions.',
  error: '<b class="error">✕</b> is an error.',
  restart: '<b class="restart">↻</b> is a restart.',
};

type Mark = { kind: 'compaction' | 'error' | 'restart'; time: number; ref: string; label: string; sign: string };

/** The errors and restarts, oldest first. */
export function troublesOf({ account, history }: Contents): Mark[] {
  return [
    ...history.errors.flatMap(({ at, ref, text }) =>
      markAt(at, { kind: 'error', ref, label: heading(text, 100), sign: '✕' }),
    ),
    ...account.events.flatMap(({ kind, at }) =>
      kind === 'restart' ? markAt(at, { kind, ref: eventAnchor(at), label: 'Restart', sign: '↻' }) : [],
    ),
  ].sort((a, b) => a.time - b.time);
}

/** The context's size over time, with a link for each compaction, error and restart that there is room for. */
export function chartOf(contents: Contents): string {
  const { fill } = contents.history;
  const marks = [
    ...contents.account.compactions.flatMap(({ at, ref }, index) =>
      markAt(at, { kind: 'compaction', ref, label: `Compaction ${index + 1}`, sign: String(index + 1) }),
    ),
    ...troublesOf(contents),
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
  const [narrow, wide] = [spacedOut(marks, xOf, GAPS.narrow), spacedOut(marks, xOf, GAPS.wide)];
  const links = marks
    .filter((mark) => narrow.has(mark) || wide.has(mark))
    .map((mark) => {
      const { kind, time, ref, label, sign } = mark;
      const screens = narrow.has(mark) ? (wide.has(mark) ? '' : ' narrow-only') : ' wide-only';
      return `<a class="mark ${kind}${screens}" style="left:${xOf(time) / (WIDTH / 100)}%" href="#${escaped(ref)}" title="${escaped(label)}" aria-label="${escaped(label)}">${sign}</a>`;
    });
  const legend = [...new Set(marks.map(({ kind }) => kind))].map((kind) => LEGEND[kind]);
  const [from, to] = [times[0], times.at(-1)].map((time) => timeOf(new Date(time ?? 0).toISOString()));
  return `<figure><figcaption>Context, up to ${count(peak, 'token')} <span>${legend.join(' ')}</span></figcaption>
<div class="plot"><svg viewBox="0 0 ${WIDTH} ${HEIGHT}" preserveAspectRatio="none" role="img" aria-label="The size of the context over time"><path d="M0 ${HEIGHT}${path}H${WIDTH}V${HEIGHT}"/></svg>${links.join('')}</div>
<div class="axis"><span>${from}</span><span>${to}</span></div></figure>`;
}

function markAt(at: string | null, mark: Omit<Mark, 'time'>): Mark[] {
  const time = Date.parse(at ?? '');
  return time ? [{ ...mark, time, label: `${timeOf(at)}: ${mark.label}` }] : [];
}

/** The marks that fit side by side, starting from the latest. Each kind has a row of its own. */
function spacedOut(marks: Mark[], xOf: (time: number) => number, gap: number): Set<Mark> {
  const lastPlaces = new Map<Mark['kind'], number>();
  const kept = new Set<Mark>();
  for (const mark of marks.toSorted((a, b) => b.time - a.time)) {
    if (xOf(mark.time) + gap > (lastPlaces.get(mark.kind) ?? Number.POSITIVE_INFINITY)) continue;
    lastPlaces.set(mark.kind, xOf(mark.time));
    kept.add(mark);
  }
  return kept;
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
