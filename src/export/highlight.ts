import { basename, extname } from 'node:path';
import hljs from 'highlight.js/lib/common';

/**
 * Highlighting is by far the slowest part of an export, so each kind of code gets this many characters of it. Later code
 * of that kind is shown in one colour.
 */
const ALLOWANCES = { reply: 200_000, command: 100_000, patch: 200_000, listing: 100_000 };
/** Some grammars take quadratic time over one long line, as in a minified file. */
const LONG_LINE = /^.{1000}/m;
const LONGEST_CODE = 50_000;

export type CodeKind = keyof typeof ALLOWANCES;

export class Highlighter {
  private readonly left = { ...ALLOWANCES };

  /** Returns HTML, or undefined if the code is to be shown plain. `name` is a language's or a file's. */
  html(code: string, name: string | undefined, kind: CodeKind): string | undefined {
    if (!name || code.length > Math.min(this.left[kind], LONGEST_CODE)) return undefined;
    const language = [extname(name).slice(1), basename(name)].find((each) => each && hljs.getLanguage(each));
    if (!language || LONG_LINE.test(code)) return undefined;
    this.left[kind] -= code.length;
    return hljs.highlight(code, { language, ignoreIllegals: true }).value;
  }

  /** The same, with each line valid HTML on its own. A string or a comment can span lines. */
  lines(code: string, name: string | undefined, kind: CodeKind): string[] | undefined {
    const open: string[] = [];
    return this.html(code, name, kind)
      ?.split('\n')
      .map((line) => {
        const reopened = open.join('');
        for (const [tag] of line.matchAll(/<[^>]*>/g)) {
          if (tag === '</span>') open.pop();
          else open.push(tag);
        }
        return reopened + line + '</span>'.repeat(open.length);
      });
  }
}
