import { shorten } from '../../system/text/plain.ts';

const LINE_LIMIT = 2000;

/** A tool's call in a few words, such as "Bash npm test". */
export function describeCall({ tool, subject }: { tool: string; subject: string }): string {
  return shorten(`${tool} ${subject}`.trim(), LINE_LIMIT);
}
