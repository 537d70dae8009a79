// The title and flags that a list of sessions shows, kept in a small file so that no transcript has to be read.
import { join } from 'node:path';
import * as z from 'zod/mini';
import type { Digest } from '../claude/transcript/digest.ts';
import { ignoring } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { head } from '../system/text/plain.ts';
import { readStored, writeStored } from './format.ts';
import type { SessionFolder } from './session-folder.ts';

const text = z.optional(z.object({ text: z.string() }));
const headlineSchema = z.object({
  digest: z.object({
    title: text,
    firstRequest: text,
    failedSummary: z.optional(z.string()),
    hasTodos: z.optional(z.boolean()),
  }),
});

const TITLE_LIMIT = 200;

export async function readHeadline(
  folder: SessionFolder,
): Promise<{ title: string; failedSummary?: string; hasTodos?: boolean }> {
  const stored = await ignoring(['DAMAGED_FILE'], readStored(join(folder.transcript, 'digest.json'), headlineSchema));
  const { title, firstRequest, failedSummary, hasTodos } = stored?.digest ?? {};
  return { title: head((title ?? firstRequest)?.text ?? '', TITLE_LIMIT), failedSummary, hasTodos };
}

export async function writeHeadline(
  folder: SessionFolder,
  { title, requests, failedSummary, todos }: Digest,
): Promise<void> {
  const hasTodos = todos.length > 0;
  const text = head(title ?? requests[0]?.text ?? '', TITLE_LIMIT);
  const stored = await readHeadline(folder);
  if (stored.title === text && stored.failedSummary === failedSummary && stored.hasTodos === hasTodos) return;
  await makePrivateDir(folder.transcript);
  await writeStored(join(folder.transcript, 'digest.json'), { digest: { title: { text }, failedSummary, hasTodos } });
}
