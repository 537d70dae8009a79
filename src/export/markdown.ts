import MarkdownIt from 'markdown-it';
import { explain } from '../system/errors.ts';
import { oneLine, shorten, withVisibleControls } from '../system/text/plain.ts';
import type { Account } from './account.ts';
import type { Block, Item, Part } from './item.ts';
import { failureBlock } from './item.ts';
import { overviewOf } from './overview.ts';
import type { Contents } from './text.ts';
import {
  describeAbsentImage,
  describeCut,
  describeRedaction,
  describeSecrecy,
  heading,
  shortPath,
  timeOf,
  withoutEscapes,
  withWholeLines,
} from './text.ts';

const LINES_OF_A_ROW = 12;

const parser = new MarkdownIt({ html: true });
// So that a link which the parser would refuse is seen as one.
parser.validateLink = () => true;

export async function* toMarkdown(contents: Contents): AsyncGenerator<string> {
  const { account, items, secrets } = contents;
  const rows = overviewOf(account, { when: timeOf, most: LINES_OF_A_ROW }).map(
    ({ label, lines, more }) =>
      `- **${label}:** ${more > 0 ? `(${more} more) ` : ''}${lines.map((line) => plain(shorten(line, 500))).join('; ')}`,
  );
  yield `# ${plain(account.title || account.sessionId)}\n\n_${describeSecrecy(contents)}_\n\n- **Session:** ${account.sessionId}\n${rows.join('\n')}\n\n`;
  for await (const item of items) yield `${withVisibleControls(render(item, account))}\n\n`;
  if (secrets) yield `_${describeRedaction(secrets())}_\n`;
}

function render(item: Item, account: Account): string {
  if (item.kind === 'open') return `<details><summary>${parser.utils.escapeHtml(oneLine(item.title))}</summary>`;
  if (item.kind === 'close') return '</details>';
  try {
    const parts = item.parts.map((part) => renderPart(part, account));
    const images = (item.images ?? []).map((image) => `_${describeAbsentImage(image)}_`);
    const title = headingOf(item, account);
    return [title, ...parts, ...images].join('\n\n');
  } catch (error) {
    return headingOf(failureBlock(item, explain(error)), account);
  }
}

function headingOf({ kind, label, subject = '', path, at, outcome, parts }: Block, account: Account): string {
  const line = (...words: string[]): string => words.filter(Boolean).join(', ');
  const about = plain(path ? shortPath(path, account) : heading(subject));
  switch (kind) {
    case 'user':
      return `## ${line(plain(label), timeOf(at))}`;
    case 'compaction':
      return `---\n\n## ${line(`${plain(label)} ${about}`.trim(), timeOf(at))}`;
    case 'note':
      return `_${plain(label)}_`;
    case 'call':
    case 'folded':
      return `**${plain(label)}** ${parts[0]?.form === 'code' ? '' : about}${outcome ? ` (${outcome})` : ''}`.trim();
    default:
      return line(`**${plain(label)}**`, about, timeOf(at));
  }
}

function renderPart(given: Part, { sessionId }: Account): string {
  const part = withWholeLines(given);
  const text = part.cut ? `${part.text}\n${describeCut(part, sessionId)}\n${part.end}` : part.text;
  switch (part.form) {
    case 'prose':
      return prose(text);
    case 'code':
      return fenced(text, part.language);
    case 'patch':
      return fenced(text, 'diff');
    case 'output':
      return fenced(withoutEscapes(text));
    default:
      return fenced(text);
  }
}

/** Quoted, which ends whatever it leaves open. If a viewer would run or fetch any of it, it is shown as its source. */
function prose(text: string): string {
  const blocks = parser.parse(text, {});
  const isActive = blocks
    .flatMap((token) => [token, ...(token.children ?? [])])
    .some(
      (token) =>
        /^(html_|image$)/.test(token.type) ||
        (token.type === 'link_open' && /^(?!https?:)[a-z][\w+.-]*:/i.test(String(token.attrGet('href')))),
    );
  // A definition would lend its target to another reply's text.
  if (isActive || text.includes(']:')) return fenced(text, 'markdown');
  const lines = text.split(/\r\n?|\n/);
  // Two spaces at its end keep a line from being joined to the next one of its paragraph.
  for (const { type, map } of blocks)
    if (type === 'inline' && map) for (let line = map[0]; line < map[1] - 1; line++) lines[line] += '  ';
  return lines.map((line) => `> ${line}`).join('\n');
}

function fenced(text: string, language = 'text'): string {
  const fence = '`'.repeat((text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2) + 1);
  return `${fence}${language}\n${text}\n${fence}`;
}

function plain(text: string): string {
  return oneLine(text).replace(/[\\`*_[\]<>&~|]/g, '\\$&');
}
