import { readFile } from 'node:fs/promises';
import { packageFile } from '../system/fs/paths.ts';
import { count, formatBytes } from '../system/text/format.ts';
import { oneLine, shorten } from '../system/text/plain.ts';
import type { Account } from './account.ts';
import { chartOf } from './chart.ts';
import { escaped, fromMarkdown } from './html-text.ts';
import type { Item } from './items.ts';
import { overviewOf } from './overview.ts';
import type { Tally } from './tally.ts';
import { diffOf, IN_EXPORTS, SECRETS_WARNING, timeOf } from './text.ts';

/** A second guard behind the escaping: nothing runs, and nothing is fetched. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;
const LARGEST_IMAGE = 2_000_000;
const IMAGES_BUDGET = 12_000_000;

export async function* toHtml(account: Account, tally: Tally, items: AsyncIterable<Item>): AsyncGenerator<string> {
  const title = escaped(shorten(oneLine(account.title || account.sessionId), 200));
  const rows = overviewOf(account, IN_EXPORTS)
    .filter(({ label }) => label !== 'Request' && label !== 'Then')
    .map(
      ({ label, lines, more, isTrouble }) =>
        `<dt>${label}</dt><dd${isTrouble ? ' class="error"' : ''}>${[...(more > 0 ? [`(${more} more)`] : []), ...lines].map((line) => escaped(shorten(line, 500))).join('<br>')}</dd>`,
    );
  const requests = account.requests.map(
    ({ ref, text }) => `<li><a href="#${escaped(ref)}">${escaped(shorten(oneLine(text), 120))}</a></li>`,
  );
  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">
<meta http-equiv="x-dns-prefetch-control" content="off"><title>${title}</title>
<style>${await readFile(packageFile('config/export.css'), 'utf8')}</style></head>
<body><header id="top"><h1>${title}</h1><p class="dim">Session ${escaped(account.sessionId)}. ${SECRETS_WARNING}</p>
<dl>${rows.join('')}</dl>${chartOf(account, tally)}
<details${requests.length <= 8 ? ' open' : ''}><summary>${count(requests.length, 'request')}</summary><ol>${requests.join('')}</ol></details></header><main>
`;
  let imageRoom = IMAGES_BUDGET;
  let lastRef: string | undefined;
  for await (const item of items) {
    if (item.kind === 'open' || item.kind === 'close') {
      yield item.kind === 'open'
        ? `<details class="${item.what}"><summary>${escaped(oneLine(item.title))}</summary>\n`
        : '</details>\n';
      continue;
    }
    // One record can make several items.
    const id = item.ref === lastRef ? '' : ` id="${escaped(item.ref)}"`;
    lastRef = item.ref;
    if (item.kind !== 'image') yield `${render(item, id)}\n`;
    else if (IMAGE_TYPES.test(item.mediaType) && item.base64.length <= Math.min(LARGEST_IMAGE, imageRoom)) {
      imageRoom -= item.base64.length;
      yield `<details${id}><summary>Image</summary><img alt="An image from the conversation" src="data:${item.mediaType};base64,${escaped(item.base64)}"></details>\n`;
    } else
      yield `<p class="note"${id}>An image of ${formatBytes((item.base64.length * 3) / 4)} is left out. The transcript has it.</p>\n`;
  }
  yield '</main><a class="up" href="#top" aria-label="To the top">↑</a></body></html>\n';
}

function render(item: Exclude<Item, { kind: 'open' | 'close' | 'image' }>, id: string): string {
  const time = `<time>${timeOf(item.at)}</time>`;
  switch (item.kind) {
    case 'user':
      return `<section class="user"${id}><h2>User ${time}</h2><div class="typed">${escaped(item.text)}</div></section>`;
    case 'reply':
      return `<section class="reply"${id}>${fromMarkdown(item.text)}</section>`;
    case 'error':
      return `<section class="failure"${id}><h2>Error ${time}</h2><div class="typed">${escaped(item.text)}</div></section>`;
    case 'note':
      return `<p class="note"${id}>${escaped(item.text)} ${time}</p>`;
    case 'compaction':
      return `<h2 class="boundary"${id}>${escaped(item.text)} ${time}</h2>`;
    case 'folded':
      return `<details${id}><summary>${escaped(oneLine(item.title))}</summary>${item.isProse ? `<div class="reply">${fromMarkdown(item.text)}</div>` : block(item.text)}</details>`;
    case 'call': {
      const outcome = item.isError
        ? ' <b class="error">failed</b>'
        : item.result === undefined
          ? ' <b class="restart">no result</b>'
          : '';
      const diffs = item.edits.map((edit) => `<pre>${diffOf(edit).map(diffLine).join('')}</pre>`);
      return `<details${id}><summary><b>${escaped(item.tool)}</b>${outcome} <code>${escaped(item.subject)}</code></summary>${block(item.input)}${diffs.join('')}${block(item.result)}</details>`;
    }
  }
}

function block(text: string | undefined): string {
  return text ? `<pre>${escaped(text)}</pre>` : '';
}

function diffLine(line: string): string {
  const tag = line.startsWith('+') ? 'ins' : line.startsWith('-') ? 'del' : 'span';
  return `<${tag}>${escaped(line)}\n</${tag}>`;
}
