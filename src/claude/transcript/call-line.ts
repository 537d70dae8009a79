import { shorten } from '../../system/text/plain.ts';
import { viewOfCall } from './tool-calls.ts';

const LINE_LIMIT = 2000;

/** A tool's call in a few words, such as "Bash npm test". */
export function describeCall(call: { tool: string; subject: string } | { tool: string; input: unknown }): string {
  const subject = 'subject' in call ? call.subject : viewOfCall(call.tool, call.input).subject;
  return shorten(`${call.tool} ${subject}`.trim(), LINE_LIMIT);
}
