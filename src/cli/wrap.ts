import wrapAnsi from 'wrap-ansi';

/** Breaks text that starts at column `indent` between its words, and lines the rest up below. A pipe has no `width`. */
export function wrapBeside(indent: number, text: string, width: number | undefined): string {
  return (width ? wrapAnsi(text, width - indent) : text).replaceAll('\n', `\n${' '.repeat(indent)}`);
}
