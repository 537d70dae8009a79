// Draws one moment of an asciicast as an SVG.
import xterm from '@xterm/headless';
import { readText } from '../rig/desk.ts';

const [CELL_WIDTH, CELL_HEIGHT, MARGIN] = [8.4, 18, 16];
const [PAPER, INK] = ['#16161a', '#e4e4e7'];
const BASIC = ['#27272a', '#f87171', '#4ade80', '#facc15', '#60a5fa', '#c084fc', '#22d3ee', INK];
/** Few fonts have the originals. */
const COMMON_GLYPHS = { '⎿': '└', '⏸': '‖' };

/** The screen once `text` is on it and the output has paused. */
export async function drawMoment(castPath, text) {
  const [header, ...events] = readText(castPath)
    .trimEnd()
    .split('\n')
    .map((line) => JSON.parse(line));
  const display = new xterm.Terminal({ cols: header.width, rows: header.height, allowProposedApi: true });
  const lines = () =>
    Array.from({ length: header.height }, (_, y) => display.buffer.active.getLine(display.buffer.active.baseY + y));
  for (const [index, [time, code, data]] of events.entries()) {
    if (code === 'o') await new Promise((resolve) => display.write(data, resolve));
    const isPause = (events[index + 1]?.[0] ?? Number.POSITIVE_INFINITY) - time > 1;
    if (isPause && lines().some((line) => line.translateToString().includes(text))) break;
  }
  const [width, height] = [header.width * CELL_WIDTH + 2 * MARGIN, header.height * CELL_HEIGHT + 2 * MARGIN];
  return `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 ${width} ${height}" font-family="Menlo, 'DejaVu Sans Mono', monospace" font-size="14" xml:space="preserve">
<rect width="100%" height="100%" rx="8" fill="${PAPER}"/>
${lines().flatMap(drawLine).join('\n')}
</svg>
`;
}

function drawLine(line, y) {
  const runs = [];
  for (let x = 0; x < line.length; x++) {
    const cell = line.getCell(x);
    const fill = cell.isFgDefault() ? INK : colourOf(cell.getFgColor(), cell.isFgRGB());
    const last = runs.at(-1);
    if (!cell.getChars().trim()) continue;
    if (last?.fill === fill && last.x + last.cells.length === x) last.cells.push(cell.getChars());
    else runs.push({ x, fill, cells: [cell.getChars()] });
  }
  return runs.map(({ x, fill, cells }) => {
    const text = cells
      .map((glyph) => COMMON_GLYPHS[glyph] ?? glyph)
      .join('')
      .replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);
    const [left, length] = [MARGIN + x * CELL_WIDTH, cells.length * CELL_WIDTH].map((value) => value.toFixed(1));
    return `<text x="${left}" y="${MARGIN + y * CELL_HEIGHT + 14}" textLength="${length}" fill="${fill}">${text}</text>`;
  });
}

function colourOf(value, isRgb) {
  if (isRgb) return `#${value.toString(16).padStart(6, '0')}`;
  if (value < 16) return BASIC[value % 8];
  const level = (step) => (step === 0 ? 0 : 55 + 40 * step);
  const channels =
    value >= 232
      ? Array(3).fill(8 + 10 * (value - 232))
      : [36, 6, 1].map((place) => level(Math.floor((value - 16) / place) % 6));
  return `rgb(${channels})`;
}
