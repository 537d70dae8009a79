import { homedir } from 'node:os';
import type { SessionFolder } from '../store/session-folder.ts';
import { accountOf } from './account.ts';
import type { Budget } from './budget.ts';
import { BUDGET, withinBudget } from './budget.ts';
import type { Item } from './item.ts';
import { itemsOf } from './items.ts';
import type { Contents } from './text.ts';

export type ExportOptions = { format: 'md' | 'html'; full?: boolean; redact?: boolean; budget?: Budget };

/** `secrets` is the number that were replaced, once `text` has been read to its end. */
export type Export = { sessionId: string; text: AsyncIterable<string>; secrets?(): number };

/** Writing each small item by itself would take longer than making it. */
const CHUNK_LENGTH = 128 * 1024;

/** Secrets are replaced before anything is cut, since half a key is no longer recognised. */
export async function exportOf(
  parts: SessionFolder[],
  { format, full, redact, budget = BUDGET }: ExportOptions,
): Promise<Export> {
  const { account, tally, steps } = await accountOf(parts, { needsSteps: true });
  const readItems = (): AsyncIterable<Item> => itemsOf(parts, account, steps());
  const whole: Contents = {
    account,
    history: { fill: tally.fill, errors: tally.errors },
    items: readItems(),
  };
  const contents = redact ? await redacted(whole, readItems()) : whole;
  const items = full
    ? contents.items
    : withinBudget(contents.items, format === 'md' ? { ...budget, imageBytes: 0 } : budget);
  const write = format === 'md' ? (await import('./markdown.ts')).toMarkdown : (await import('./html.ts')).toHtml;
  return { sessionId: account.sessionId, text: inChunks(write({ ...contents, items })), secrets: contents.secrets };
}

async function redacted({ account, history, items }: Contents, sameItems: AsyncIterable<Item>): Promise<Contents> {
  const { Redactor } = await import('./redact.ts');
  // The session may come from another machine, where the home folder had another name.
  const redactor = new Redactor([homedir(), /^\/(home|Users)\/[^/]+/.exec(account.cwd ?? '')?.[0] ?? '']);
  await redactor.learnFrom(sameItems);
  return {
    account: redactor.value(account),
    history: redactor.value(history),
    items: redactor.items(items),
    secrets: () => redactor.count,
  };
}

async function* inChunks(pieces: AsyncIterable<string>): AsyncGenerator<string> {
  let chunk = '';
  for await (const piece of pieces) {
    chunk += piece;
    if (chunk.length < CHUNK_LENGTH) continue;
    yield chunk;
    chunk = '';
  }
  yield chunk;
}
