import { withVisibleControls } from '../system/text/plain.ts';

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

export function escaped(text: string): string {
  // Most texts are short and plain, and one test is quicker than two replacements.
  if (!/[^\n\t !#-%'-;=?-~\xa0-\uffff]/.test(text)) return text;
  return withVisibleControls(text).replace(/[&<>"]/g, (character) => ENTITIES[character] ?? '');
}

export function link(anchor: string, text: string): string {
  return `<a href="#${escaped(anchor)}">${escaped(text)}</a>`;
}
