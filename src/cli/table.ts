import stringWidth from 'string-width';
import { head, oneLine } from '../system/text.ts';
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

export function table<Row>(rows: Row[], columns: Column<Row>[], style: Style): string {
  const cells = rows.map((row) => columns.map((column) => oneLine(head(column.cell(row), 1000))));
  const widths = columns.map(({ title, shrinks }, x) => {
    const widest = cells.reduce((most, line) => Math.max(most, widthOf(line[x] ?? '')), title.length);
    return shrinks ? Math.min(widest, WIDEST) : widest;
  });
  narrow(widths, columns, process.stdout.columns || Number.POSITIVE_INFINITY);
  const render = (texts: string[], paint: (padded: string, column: Column<Row>) => string): string =>
    columns
      .map((column, x) => paint(fit(texts[x] ?? '', widths[x] ?? 0, column, x === columns.length - 1), column))
      .join(GAP)
      .trimEnd();
  return [
    render(
      columns.map(({ title }) => title),
      style.bold,
    ),
    ...rows.map((row, y) => render(cells[y] ?? [], (padded, column) => column.paint?.(padded, row) ?? padded)),
  ].join('\n');
}

function narrow(widths: number[], columns: { shrinks?: boolean }[], available: number): void {
  for (
    let excess = widths.reduce((sum, width) => sum + width + GAP.length, -GAP.length) - available;
    excess > 0;
    excess--
  ) {
    const candidates = widths.map((width, x) => (columns[x]?.shrinks ? width : 0));
    const widest = Math.max(...candidates);
    if (widest <= NARROWEST) return;
    widths[candidates.indexOf(widest)] = widest - 1;
  }
}

function fit(
  text: string,
  width: number,
  { alignRight, keepsEnd }: { alignRight?: boolean; keepsEnd?: boolean },
  isLast: boolean,
): string {
  let shown = text;
  for (let length = Math.min(text.length, width); widthOf(shown) > width; length--) {
    shown = keepsEnd ? `…${text.slice(text.length - length + 1).toWellFormed()}` : `${head(text, length - 1)}…`;
  }
  const padding = ' '.repeat(width - widthOf(shown));
  if (alignRight) return padding + shown;
  return isLast ? shown : shown + padding;
}

// Measuring graphemes is slow, and most cells are plain ASCII.
function widthOf(text: string): number {
  return /^[ -~]*$/.test(text) ? text.length : stringWidth(text);
}
