// Each form of text as HTML. Whatever comes from the session is escaped here, by us or by the library that formats it.

import MarkdownIt from 'markdown-it';
import { listingIn } from '../claude/transcript/tool-calls.ts';
import { withVisibleControls } from '../system/text/plain.ts';
import { TODO_SIGNS } from './calls.ts';
import { Highlighter } from './highlight.ts';
import { coloured } from './html-colours.ts';
import { escaped } from './html-text.ts';
import type { Part } from './item.ts';
import { describeCut, withWholeLines } from './text.ts';

const WORDS = /\p{L}+/gu;
/** markdown-it gives up at 100 levels. */
const DEEP_NESTING = 90;

export class PartWriter {
  private readonly highlighter = new Highlighter();
  private readonly markdown = new MarkdownIt({
    html: false,
    breaks: true,
    highlight: (code, language) => this.highlighter.html(code, language, 'reply') ?? '',
  });

  constructor(private readonly sessionId: string) {
    this.markdown.validateLink = (url) => /^(https?|mailto):/i.test(url);
    // An image would be fetched, so it becomes a link. A line that looks like a link's definition would vanish.
    this.markdown.disable(['image', 'reference']);
  }

  html(given: Part): string {
    const part = withWholeLines(given);
    if (!part.cut) return this.piece(part.text, part);
    const mark = `<p class="cut">${escaped(describeCut(part, this.sessionId))}</p>`;
    return this.piece(part.text, part) + mark + this.piece(part.end ?? '', part);
  }

  private piece(text: string, { form, language }: Part): string {
    switch (form) {
      case 'typed':
        return `<div class="typed">${escaped(text)}</div>`;
      case 'prose':
        return this.prose(text);
      case 'output':
        return `<pre>${coloured(text)}</pre>`;
      case 'code':
        return `<pre>${this.highlighter.html(withVisibleControls(text), language, 'command') ?? escaped(text)}</pre>`;
      case 'patch':
        return `<pre class="lines">${text
          .split(/\n(?=@@)/)
          .map((hunk) => this.hunk(hunk, language))
          .join('<hr>')}</pre>`;
      case 'listing':
        return this.listing(text, language);
      case 'todos':
        return `<ul class="todos">${text.split('\n').map(todoLine).join('')}</ul>`;
    }
  }

  /** Markdown drops the extra cells of a table's row, and whatever is nested too deeply. Such text is shown as its source. */
  private prose(text: string): string {
    const { markdown } = this;
    const tokens = markdown.parse(withVisibleControls(text), {});
    const html = markdown.renderer.render(tokens, markdown.options, {});
    if (tokens.some(({ type, level }) => type === 'table_open' || level > DEEP_NESTING)) {
      const shown = new Set(html.replace(/<\/?span[^>]*>/g, '').match(WORDS));
      if (text.match(WORDS)?.some((word) => !shown.has(word))) return `<div class="typed">${escaped(text)}</div>`;
    }
    return `<div class="prose">${html}</div>`;
  }

  /** A removed line has its number in the old file, and any other its number in the new one. */
  private hunk(hunk: string, path: string | undefined): string {
    const [heading = '', oldStart, newStart] = /^@@(?: -(\d+),\d+ \+(\d+).*)?\n?/.exec(hunk) ?? [];
    const lines = withVisibleControls(hunk.slice(heading.length)).split('\n');
    const code = this.highlighter.lines(lines.map((line) => line.slice(1)).join('\n'), path, 'patch');
    let [before, after] = [Number(oldStart), Number(newStart)];
    return lines
      .map((line, index) => {
        const sign = line.charAt(0);
        const tag = sign === '+' ? 'ins' : sign === '-' ? 'del' : 'div';
        const number = sign === '\\' ? undefined : sign === '-' ? before++ : after++;
        if (sign === ' ') before++;
        const html = code ? escaped(sign) + code[index] : escaped(line);
        return `<${tag}${number ? ` data-n="${number}"` : ''}>${html}\n</${tag}>`;
      })
      .join('');
  }

  private listing(text: string, path: string | undefined): string {
    const listing = listingIn(text);
    const lines = listing && this.highlighter.lines(withVisibleControls(listing.code), path, 'listing');
    if (!listing || !lines) return `<pre>${coloured(text)}</pre>`;
    const numbered = lines.map((line, index) => `<div data-n="${listing.firstLine + index}">${line}\n</div>`);
    return `<pre class="lines">${numbered.join('')}</pre>${listing.after && `<pre>${escaped(listing.after)}</pre>`}`;
  }
}

function todoLine(line: string): string {
  return `<li${line.startsWith(TODO_SIGNS.completed ?? '') ? ' class="done"' : ''}>${escaped(line)}</li>`;
}
