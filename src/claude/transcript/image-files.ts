import { join } from 'node:path';
import { sideDirOf } from '../paths.ts';

/** Newer versions keep each pasted image here, where the agent may read it with no permission prompt. */
export function ownCopyOfImage(transcriptPath: string, sha256: string, extension: string): string {
  return join(sideDirOf(transcriptPath), 'tool-results', `image-${sha256}.${extension}`);
}
