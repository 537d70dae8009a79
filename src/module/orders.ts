import type { ModuleOrder } from '../protocol/messages.ts';
import { greet } from './connection.ts';
import type { Host } from './host.ts';
import { post } from './post.ts';
import { isTurnRunning } from './turns.ts';

const ORDER_TIMEOUT_MS = 300_000;
const RETRY_MS = 2000;

type Outcome = { isBusy?: boolean; error?: string };

/** Keeps a request open to the supervisor, and carries out each order that it answers with. That needs no keystroke. */
export async function takeOrders($: Host): Promise<never> {
  for (;;) {
    const answer = await post($, 'module/order', {}, ORDER_TIMEOUT_MS);
    // A request fails when, for one, both processes were suspended for longer than its limit.
    if (!answer) await $.clock.sleep(RETRY_MS).then(() => greet($));
    const order = answer?.order;
    if (!order) continue;
    void obey($, order)
      .catch((error: Error | undefined) => ({ error: String(error?.message ?? error) }))
      .then((outcome) => post($, 'module/outcome', { id: order.id, ...outcome }));
  }
}

async function obey($: Host, { action, text = '' }: ModuleOrder): Promise<Outcome> {
  if (action === 'notice') $.ui.log(text);
  else if (isTurnRunning) return { isBusy: true };
  else if (action === 'compact') return { error: (await $.session.compact({})).skip };
  else if (action === 'clear') await $.command.run({ command: 'clear' });
  else await $.prompt.submit({ text });
  return {};
}
