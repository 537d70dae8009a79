// Two files that only save reading the transcript again. Either can be deleted.

import { join } from 'node:path';
import { crc32 } from 'node:zlib';
import * as z from 'zod/mini';
import type { ConversationState, Place } from '../claude/transcript/conversation.ts';
import type { Digest } from '../claude/transcript/digest.ts';
import { hasCode } from '../system/errors.ts';
import { makePrivateDir } from '../system/fs/durable.ts';
import { head } from '../system/text/plain.ts';
import { readStored, writeStored } from './format.ts';
import type { SessionFolder } from './session-folder.ts';

const cacheSchema = z.object({
  tail: z.tuple([z.int(), z.int(), z.number()]),
  /** Checked by `checksum` and not field by field, which would take longer than all else in a brief. */
  conversation: z.string(),
  checksum: z.number(),
});

const text = z.optional(z.object({ text: z.string() }));
const headlineSchema = z.object({
  digest: z.object({
    title: text,
    firstRequest: text,
    failedSummary: z.optional(z.string()),
    hasTodos: z.optional(z.boolean()),
  }),
});

/** Changes whenever a transcript would be read differently, so that no cache of another release is believed. */
const READING = 3;
const TITLE_LIMIT = 200;

type Cache = { tail: Place; conversation: ConversationState };

export async function readConversationCache(folder: SessionFolder): Promise<Cache | undefined> {
  const stored = await readDerived(join(folder.transcript, 'conversation.json'), cacheSchema);
  if (!stored || stored.checksum !== crc32(stored.conversation, READING)) return undefined;
  return { tail: stored.tail, conversation: JSON.parse(stored.conversation) };
}

export async function writeConversationCache(
  folder: SessionFolder,
  { tail, conversation: state }: Cache,
): Promise<void> {
  const conversation = JSON.stringify(state);
  await makePrivateDir(folder.transcript);
  await writeStored(join(folder.transcript, 'conversation.json'), {
    tail,
    conversation,
    checksum: crc32(conversation, READING),
  });
}

/** What a list of sessions shows of one. */
export async function readHeadline(
  folder: SessionFolder,
): Promise<{ title: string; failedSummary?: string; hasTodos?: boolean }> {
  const { title, firstRequest, failedSummary, hasTodos } =
    (await readDerived(join(folder.transcript, 'digest.json'), headlineSchema))?.digest ?? {};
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

async function readDerived<T>(path: string, schema: z.ZodMiniType<T>): Promise<T | undefined> {
  try {
    return await readStored(path, schema);
  } catch (error) {
    if (hasCode(error, 'DAMAGED_FILE')) return undefined;
    throw error;
  }
}
