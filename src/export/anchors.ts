// The targets of links in a page, for what is not a record of the transcript.

import { shortHash } from '../system/text/hash.ts';

export function eventAnchor(at: string): string {
  return `t${Date.parse(at)}`;
}

export function fileAnchor(path: string): string {
  return `file-${shortHash(path)}`;
}

export function subagentAnchor(id: string): string {
  return `agent-${id}`;
}
