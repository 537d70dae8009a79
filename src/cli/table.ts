import widthOf from 'fast-string-width';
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

/** A column that is false is left out. */
export function table<Row>(rows: Row[], wanted: (Column<Row> | false)[], style: Style): string {
  const columns = wanted.filter((column) => column !== false);
  const cells = rows.map((row) => columns.map((column) => oneLine(head(column.cell(row), 1000))));
  const limits = limitsOf(cells, columns);
  const padded = columns.map(({ title, keepsEnd, alignRight }, x) => {
    const texts = [title, ...cells.map((line) => cut(line[x] ?? '', limits[x] ?? WIDEST, keepsEnd))];
    return x === columns.length - 1 && !alignRight ? texts : toOneWidth(texts, alignRight);
  });
  const paint = (row: Row, y: number): string =>
    columns
      .map(({ paint = String }, x) => paint(padded[x]?.[y + 1] ?? '', row))
      .join(GAP)
      .trimEnd();
  return [style.bold(padded.map(([title]) => title).join(GAP)), ...rows.map(paint)].join('\n');
}

function toOneWidth(texts: string[], alignRight = false): string[] {
  const widths = texts.map((text) => (/[^ -~]/.test(text) ? widthOf(text) : text.length));
  const widest = widths.reduce((most, width) => Math.max(most, width));
  return texts.map((text, y) => {
    const padding = ' '.repeat(widest - (widths[y] ?? 0));
    return alignRight ? padding + text : text + padding;
  });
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
