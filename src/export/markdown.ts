import MarkdownIt from 'markdown-it';
import { oneLine, shorten, withVisibleControls } from '../system/text/plain.ts';
import type { Account } from './account.ts';
import type { Item } from './items.ts';
import { overviewOf } from './overview.ts';
import { diffOf, IN_EXPORTS, SECRETS_WARNING, timeOf } from './text.ts';

const parser = new MarkdownIt({ html: true });
// So that a link which the parser would refuse is seen as one.
parser.validateLink = () => true;

export async function* toMarkdown(account: Account, items: AsyncIterable<Item>): AsyncGenerator<string> {
  const rows = overviewOf(account, IN_EXPORTS).map(
    ({ label, lines, more }) =>
      `- **${label}:** ${more > 0 ? `(${more} more) ` : ''}${lines.map((line) => plain(shorten(line, 500))).join('; ')}`,
  );
  yield `# ${plain(account.title || account.sessionId)}\n\n_${SECRETS_WARNING}_\n\n- **Session:** ${account.sessionId}\n${rows.join('\n')}\n\n`;
  for await (const item of items) yield `${withVisibleControls(render(item))}\n\n`;
}

function render(item: Item): string {
  switch (item.kind) {
    case 'open':
      return `<details><summary>${parser.utils.escapeHtml(oneLine(item.title))}</summary>`;
    case 'close':
      return '</details>';
    case 'user':
      return `## User, ${timeOf(item.at)}\n\n${fenced(item.text)}`;
    case 'reply':
      return `**Claude**\n\n${prose(item.text)}`;
    case 'error':
      return `**Error**, ${timeOf(item.at)}\n\n${fenced(item.text)}`;
    case 'note':
      return `_${plain(item.text)}_`;
    case 'compaction':
      return `---\n\n## ${plain(item.text)}, ${timeOf(item.at)}`;
    case 'folded':
      return `**${plain(item.title)}**\n\n${item.isProse ? prose(item.text) : fenced(item.text)}`;
    case 'image':
      return `_An image (${plain(item.mediaType)}), which the HTML export shows._`;
    case 'call':
      return [
        `**${plain(item.tool)}** ${plain(item.subject)}${item.isError ? ' (failed)' : item.result === undefined ? ' (no result)' : ''}`,
        ...(item.input && item.input !== item.subject ? [fenced(item.input)] : []),
        ...item.edits.map((edit) => fenced(diffOf(edit).join('\n'), 'diff')),
        ...(item.result ? [fenced(item.result)] : []),
      ].join('\n\n');
  }
}

/** Quoted, which ends whatever it leaves open. If a viewer would run or fetch any of it, it is shown as its source. */
function prose(text: string): string {
  const tokens = parser.parse(text, {}).flatMap((token) => [token, ...(token.children ?? [])]);
  const isActive = tokens.some(
    (token) =>
      /^(html_|image$)/.test(token.type) ||
      (token.type === 'link_open' && /^(?!https?:)[a-z][\w+.-]*:/i.test(String(token.attrGet('href')))),
  );
  // A definition would lend its target to another reply's text.
  return isActive || text.includes(']:') ? fenced(text, 'markdown') : text.replace(/^/gm, '> ');
}

function fenced(text: string, language = 'text'): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

function plain(text: string): string {
  return oneLine(text).replace(/[\\`*_[\]<>&~|]/g, '\\$&');
}
