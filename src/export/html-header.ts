// The top of a page: what happened in short, with links into the conversation.

import { count } from '../system/text/format.ts';
import { shorten } from '../system/text/plain.ts';
import { describeCompaction } from './blocks.ts';
import { chartOf, troublesOf } from './chart.ts';
import { escaped, link } from './html-text.ts';
import type { Row } from './overview.ts';
import { overviewOf } from './overview.ts';
import type { Contents } from './text.ts';
import { describeSecrecy, heading, timeOf } from './text.ts';

/** A longer list is folded. */
const SHOWN_LINES = 8;

export function headerOf(contents: Contents, title: string): string {
  const { account } = contents;
  const rows = overviewOf(account, { when: timeOf, most: Number.POSITIVE_INFINITY })
    .filter(({ label }) => label !== 'Request' && label !== 'Then')
    .map(rowOf);
  const requests = account.requests.map(({ ref, text }) => link(ref, heading(text, 120)));
  const compactions = account.compactions.map((each) =>
    link(each.ref, `${timeOf(each.at) || 'Compaction'} ${describeCompaction(each)}`.trim()),
  );
  const troubles = troublesOf(contents).map(({ ref, label }) => link(ref, label));
  return `<header id="top"><h1>${title}</h1><p class="dim">Session ${escaped(account.sessionId)}. ${describeSecrecy(contents)}</p>
<dl>${rows.join('')}</dl>${chartOf(contents)}
${listOf(compactions, 'compaction')}${listOf(troubles, 'error or restart', 'errors and restarts')}${listOf(requests, 'request')}</header>`;
}

/** The latest lines stay in view, and so does whatever went wrong, which the overview puts last. */
function rowOf({ label, lines, anchors, isTrouble }: Row): string {
  const html = lines.map((line, index) => {
    const [text, anchor] = [shorten(line, 500), anchors?.[index]];
    return `<div>${anchor ? link(anchor, text) : escaped(text)}</div>`;
  });
  const folded = html.splice(0, html.length - SHOWN_LINES);
  const more =
    folded.length > 0 ? `<details><summary>(${folded.length} more)</summary>${folded.join('')}</details>` : '';
  return `<dt>${label}</dt><dd${isTrouble ? ' class="error"' : ''}>${more}${html.join('')}</dd>`;
}

function listOf(links: string[], noun: string, plural?: string): string {
  if (links.length === 0) return '';
  const items = links.map((each) => `<li>${each}</li>`).join('');
  return `<details${links.length <= SHOWN_LINES ? ' open' : ''}><summary>${count(links.length, noun, plural)}</summary><ol>${items}</ol></details>`;
}
