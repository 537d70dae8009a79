import columnify from 'columnify';
import { head, oneLine, shorten } from '../system/text/plain.ts';
import type { Style } from './output.ts';

export type Column<Row> = {
  title: string;
  cell(row: Row): string;
  alignRight?: boolean;
  /** Gives way when the terminal is too narrow. */
  shrinks?: boolean;
  /** Is cut at its start, as suits a path. */
  keepsEnd?: boolean;
  paint?(padded: string, row: Row): string;
};

const GAP = '  ';
const NARROWEST = 12;
/** In a pipe there is no terminal to fit, but a cell may hold a whole prompt. */
const WIDEST = 80;

/** `oneLine` lets no tab into a cell, so one can mark where the columns meet. */
const SEAM = '\t';

export function table<Row>(rows: Row[], columns: Column<Row>[], style: Style): string {
  const cells = rows.map((row) => columns.map((column) => oneLine(head(column.cell(row), 1000))));
  const limits = limitsOf(cells, columns);
  const fitted = cells.map((line) => line.map((text, x) => cut(text, limits[x] ?? WIDEST, columns[x]?.keepsEnd)));
  const config = Object.fromEntries(
    columns.map(({ alignRight }, x) => [x, { align: alignRight ? 'right' : 'left' } as const]),
  );
  const [heading = [], ...lines] = columnify([columns.map(({ title }) => title), ...fitted], {
    config,
    columnSplitter: SEAM,
    showHeaders: false,
  })
    .split('\n')
    .map((line) => line.trimEnd().split(SEAM));
  const paint = (row: Row, y: number): string =>
    (lines[y] ?? []).map((text, x) => columns[x]?.paint?.(text, row) ?? text).join(GAP);
  return [style.bold(heading.join(GAP)), ...rows.map(paint)].join('\n');
}

/** The columns that shrink share what the others leave of the terminal, and a narrow one passes on what it does not need. */
function limitsOf(cells: string[][], columns: { title: string; shrinks?: boolean }[]): number[] {
  const limits = columns.map(({ title }, x) =>
    cells.reduce((most, line) => Math.max(most, line[x]?.length ?? 0), title.length),
  );
  const flexible = [...limits.entries()].filter(([x]) => columns[x]?.shrinks).sort(([, a], [, b]) => a - b);
  let room = limits.reduce(
    (left, width, x) => left - GAP.length - (columns[x]?.shrinks ? 0 : width),
    (process.stdout.columns || Number.POSITIVE_INFINITY) + GAP.length,
  );
  for (const [done, [x, width]] of flexible.entries()) {
    limits[x] = Math.min(width, WIDEST, Math.max(NARROWEST, Math.floor(room / (flexible.length - done))));
    room -= limits[x];
  }
  return limits;
}

function cut(text: string, limit: number, keepsEnd = false): string {
  return keepsEnd && text.length > limit ? `…${text.slice(1 - limit).toWellFormed()}` : shorten(text, limit);
}
