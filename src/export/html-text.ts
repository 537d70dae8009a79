import MarkdownIt from 'markdown-it';
import { withVisibleControls } from '../system/text/plain.ts';

const markdown = new MarkdownIt({ html: false });
markdown.validateLink = (url) => /^(https?|mailto):/i.test(url);
// An image would be fetched, so it becomes the link to one.
markdown.disable('image');

export function escaped(text: string): string {
  return markdown.utils.escapeHtml(withVisibleControls(text));
}

export function fromMarkdown(text: string): string {
  return markdown.render(withVisibleControls(text));
}
