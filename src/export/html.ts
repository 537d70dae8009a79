import { readFile } from 'node:fs/promises';
import { explain } from '../system/errors.ts';
import { packageFile } from '../system/fs/paths.ts';
import { oneLine } from '../system/text/plain.ts';
import type { Account } from './account.ts';
import { fileAnchor } from './anchors.ts';
import { headerOf } from './html-header.ts';
import { PartWriter } from './html-parts.ts';
import { escaped } from './html-text.ts';
import type { Block, Image, Item } from './item.ts';
import { failureBlock } from './item.ts';
import type { Contents } from './text.ts';
import { describeAbsentImage, describeRedaction, heading, shortPath, timeOf } from './text.ts';

/** A second guard behind the escaping: nothing runs, and nothing is fetched. */
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'";
const IMAGE_TYPES = /^image\/(png|jpeg|gif|webp)$/;

export async function* toHtml(contents: Contents): AsyncGenerator<string> {
  const { account, items, secrets } = contents;
  const title = escaped(heading(account.title || account.sessionId, 200));
  yield `<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="${POLICY}">
<meta name="viewport" content="width=device-width, initial-scale=1"><meta name="referrer" content="no-referrer">
<meta http-equiv="x-dns-prefetch-control" content="off"><title>${title}</title>
<style>${await readFile(packageFile('config/export.css'), 'utf8')}</style></head>
<body>${headerOf(contents, title)}<main>
`;
  const writer = new BlockWriter(account);
  for await (const item of items) yield `${writer.html(item)}\n`;
  const footer = secrets ? `<footer class="dim">${describeRedaction(secrets())}</footer>` : '';
  yield `</main>${footer}<a class="up" href="#top" aria-label="To the top">↑</a></body></html>\n`;
}

class BlockWriter {
  private readonly parts: PartWriter;
  private readonly usedIds = new Set<string>();

  constructor(private readonly account: Account) {
    this.parts = new PartWriter(account.sessionId);
  }

  html(item: Item): string {
    if (item.kind === 'close') return '</details>';
    if (item.kind === 'open')
      return `<details class="${item.what}"><summary><span class="subject">${escaped(oneLine(item.title))}</span></summary>${this.anchor(item.anchor)}`;
    try {
      return this.block(item);
    } catch (error) {
      return this.block(failureBlock(item, explain(error)));
    }
  }

  private block(block: Block): string {
    const { kind, parts, images = [], anchors = [], changedFile, outcome, isOpen } = block;
    const body = [...parts.map((part) => this.parts.html(part)), ...images.map(imageOf)].join('');
    const [id, label, subject] = [
      this.id(block.ref),
      escaped(oneLine(block.label)),
      block.subject ? escaped(heading(block.subject)) : '',
    ];
    const time = kind === 'call' ? '' : `<time>${timeOf(block.at)}</time>`;
    if (kind === 'note') return `<p class="note"${id}>${label} ${time}</p>`;
    if (kind === 'compaction') return `<h2 class="boundary"${id}><span>${label} ${subject}</span> ${time}</h2>`;
    if (kind !== 'call' && kind !== 'folded')
      return `<section class="${kind === 'error' ? 'failure' : kind}"${id}><h2><span>${label} <small>${subject}</small></span> ${time}</h2>${body}</section>`;
    // A browser unfolds a `details` to show a target that lies inside it.
    const targets = [...anchors, changedFile && fileAnchor(changedFile)].map((each) => this.anchor(each)).join('');
    const name = kind === 'call' || subject ? `<b>${label}</b>` : `<span class="subject">${label}</span>`;
    const flag = outcome ? `<b class="${outcome === 'failed' ? 'error' : 'restart'}">${outcome}</b>` : '';
    const about = block.path
      ? this.path(block.path)
      : subject &&
        `<${kind === 'call' ? 'code' : 'span'} class="subject">${subject}</${kind === 'call' ? 'code' : 'span'}>`;
    return `<details${id}${isOpen ? ' open' : ''}><summary>${[name, flag, about].filter(Boolean).join(' ')}</summary>${targets}${body}</details>`;
  }

  /** On a narrow screen the folder is shortened, and the file's name stays. */
  private path(path: string): string {
    const short = shortPath(path, this.account);
    const name = short.slice(short.lastIndexOf('/') + 1);
    const folder = escaped(short.slice(0, short.length - name.length));
    return `<code class="path" title="${escaped(short)}"><span class="subject">${folder}</span><span class="file">${escaped(name)}</span></code>`;
  }

  private anchor(name: string | undefined): string {
    const id = name && this.id(name);
    return id ? `<i${id}></i>` : '';
  }

  /** One record can make several blocks, and one file can be edited many times. The first gets the id. */
  private id(name: string): string {
    if (this.usedIds.has(name)) return '';
    this.usedIds.add(name);
    return ` id="${escaped(name)}"`;
  }
}

function imageOf(image: Image): string {
  return image.base64 && IMAGE_TYPES.test(image.mediaType)
    ? `<img alt="An image from the conversation" src="data:${image.mediaType};base64,${escaped(image.base64)}">`
    : `<p class="note">${describeAbsentImage(image)}</p>`;
}
