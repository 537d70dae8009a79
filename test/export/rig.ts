import { exportOf } from '../../src/export/export.ts';
import { madeUpSession } from '../rig/transcripts.ts';

export function sessionOf(lines, where) {
  const session = madeUpSession(where);
  session.append(...lines(session.talk, session));
  return session;
}

export async function exported({ folder }, options = {}) {
  let text = '';
  for await (const chunk of (await exportOf([folder], { format: 'md', ...options })).text) text += chunk;
  return text;
}

/** The page without its styles. */
export async function page(session, options) {
  return (await exported(session, { ...options, format: 'html' })).replace(/<style>.*<\/style>/s, '');
}

const ENTITIES = { '&amp;': '&', '&lt;': '<', '&gt;': '>', '&quot;': '"', '&#x27;': "'" };

/** What a reader sees of some HTML, with everything unfolded. */
export const textOf = (html) => html.replace(/<[^>]*>/g, '').replace(/&[#\w]+;/g, (entity) => ENTITIES[entity]);

export const bothFormats = async (session, options) => [
  await exported(session, options),
  textOf((await page(session, options)).replace(/(?<!\n)<\/(div|pre|h\d|p|li|summary|td)>/g, '\n')),
];
