import { stripVTControlCharacters } from 'node:util';

/** Control characters, and the marks that reorder text on screen. */
const UNPRINTABLE = /[^\n\t -~\xa0-\u2029\u202f-\u2065\u206a-\uffff]/g;

/** Text that cannot drive a terminal. Newlines and tabs stay. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(UNPRINTABLE, '').toWellFormed();
}

/** For a file that may be given to `cat`: nothing is dropped, but each control character becomes its visible sign. */
export function withVisibleControls(text: string): string {
  const sign = (code: number): string =>
    code < 0x20 ? String.fromCharCode(0x2400 + code) : `\\u${code.toString(16).padStart(4, '0')}`;
  return text.replace(/\r(?!\n)|[^\r\n\t -~\xa0-\uffff]/g, (control) => sign(control.charCodeAt(0)));
}

export function oneLine(text: string): string {
  if (/^[!-~]+(?: [!-~]+)*$/.test(text.length < 200 ? text : '')) return text;
  return printable(text).replace(/\s+/g, ' ').trim();
}

/** At most `limit` UTF-16 units. Half a surrogate pair would make every later request to the model fail. */
export function head(text: string, limit: number): string {
  const end = Math.max(0, limit);
  return text.slice(0, (text.codePointAt(end - 1) ?? 0) > 0xffff ? end - 1 : end);
}

export function shorten(text: string, limit: number): string {
  return text.length <= limit ? text : `${head(text, limit - 1)}…`;
}

/** The last `limit` characters at most, as one line. */
export function endOfText(text: string, limit: number): string {
  const line = oneLine(text.slice(-4 * limit));
  return line.length <= limit ? line : `…${line.slice(1 - limit).replace(/^[\udc00-\udfff]/, '')}`;
}

/** For sorting ids and ISO times. `localeCompare`, like all of Intl, takes 15 ms and 10 MB to start. */
export function compareText(a: string | undefined = '', b: string | undefined = ''): number {
  return a < b ? -1 : Number(a > b);
}

/** One word for a POSIX shell, whatever it holds. */
export function shellQuote(word: string): string {
  return /^[\w@%+:,./-][\w@%+=:,./-]*$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}
