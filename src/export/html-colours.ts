// A terminal's colour codes as HTML. Only the named colours are kept, since the page has a readable shade of each.

import Anser from 'anser';
import { escaped } from './html-text.ts';
import { withoutEscapes } from './text.ts';

/** `codes` lead to this style from the plain one, and `next` has the style that each further code leads to. */
type Style = { codes: string; classes: string; next: Map<string, Style> };

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code starts with one.
const COLOUR_CODE = /(\x1b\[[\d;]*m)/;
const PLAIN: Style = { codes: '', classes: '', next: new Map() };
const STYLES = new Map([['', PLAIN]]);

export function coloured(text: string): string {
  let [html, style] = ['', PLAIN];
  for (const [index, piece] of text.split(COLOUR_CODE).entries()) {
    if (index % 2 === 1) style = style.next.get(piece) ?? learnStyle(style, piece);
    else if (piece && style.classes) html += `<span class="${style.classes}">${escaped(withoutEscapes(piece))}</span>`;
    else html += escaped(withoutEscapes(piece));
  }
  return html;
}

/** A log repeats the same few codes thousands of times, so the library is asked about each only once. */
function learnStyle(before: Style, code: string): Style {
  const codes = before.codes + code;
  const { fg, decorations = [] } = Anser.ansiToJson(`${codes}x`, { use_classes: true }).at(-1) ?? {};
  const colour = /red|green|yellow|blue|magenta|cyan/.exec(fg ?? '')?.[0];
  const names = [colour ?? [], (['bold', 'dim'] as const).filter((each) => decorations.includes(each))].flat();
  const classes = names.map((name) => `ansi-${name}`).join(' ');
  const style = STYLES.get(classes) ?? { codes, classes, next: new Map() };
  STYLES.set(classes, style);
  before.next.set(code, style);
  return style;
}
