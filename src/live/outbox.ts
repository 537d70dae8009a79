import { CONTEXT_LIMIT } from '../claude/hooks/config.ts';
import type { Entry } from '../claude/transcript/entries.ts';
import type { Step } from '../claude/transcript/steps.ts';
import type { BriefDelivery, Outbox } from '../feature/live.ts';
import { shorten } from '../system/text/plain.ts';

/** What a message travels with: the start of a context, a prompt that starts a turn, or anything within a turn. */
export type Carrier = 'start' | 'prompt' | 'turn';

/** Enough of a message's start to find it in the transcript. */
const SIGNATURE_LENGTH = 40;
/** How many delivered messages are remembered in case of a rewind. */
const MOST_REMEMBERED = 50;
const SEPARATOR = '\n\n';

/** After any of these, the prompt and what came with it are part of the conversation. */
const ANSWERS: Entry['kind'][] = ['reply', 'tool-call', 'api-error', 'interruption'];

type Delivery = {
  carrier: Carrier;
  at: number;
  signature: string;
  isAnswered: boolean;
  /** The record that holds the message. Old releases write none. */
  recordId?: string;
  /** The first record after it. If that is on the live branch, so is the message. */
  answerId?: string;
  /** Whether the release records what hooks add, so that the lack of a record means something. */
  isCheckable: boolean;
};

type Message = BriefDelivery & {
  build(): Promise<string | undefined> | string;
  isBrief?: boolean;
  /** Undefined while it is due. */
  delivery?: Delivery;
};

/** Everything that we tell the agent waits here, and stays until the context that it belongs to ends. */
export class AgentOutbox implements Outbox {
  private messages: Message[] = [];

  get isEmpty(): boolean {
    return this.messages.length === 0;
  }

  tell(text: string): void {
    this.add(`claude-safe: ${text}`);
  }

  add(text: string): void {
    const oldest = this.messages.filter(({ delivery, isBrief }) => delivery && !isBrief).slice(0, -MOST_REMEMBERED);
    this.messages = [...this.messages.filter((message) => !oldest.includes(message)), { build: () => text }];
  }

  setBrief(build: Message['build'], options: BriefDelivery = {}): void {
    this.messages = [{ build, isBrief: true, ...options }, ...this.messages.filter(({ isBrief }) => !isBrief)];
  }

  /**
   * A new context begins, in which no rewind can reach what was delivered before. A compaction may be a subagent's,
   * so a brief that still waits for a prompt stays until another replaces it.
   */
  startContext({ isCompaction }: { isCompaction: boolean }): void {
    this.takeBackUnanswered();
    this.messages = this.messages.filter(
      ({ delivery, isBrief, waitsForPrompt }) => !delivery && (!isBrief || (isCompaction && waitsForPrompt)),
    );
  }

  /** The text for the agent. What does not fit stays due, as does everything if `gone` aborts meanwhile. */
  async take(carrier: Carrier, gone?: AbortSignal): Promise<string> {
    if (carrier === 'prompt') this.takeBackUnanswered();
    const taken = new Map<Message, string>();
    let room = CONTEXT_LIMIT;
    for (const message of this.messages.filter(({ delivery }) => !delivery)) {
      if (carrier === 'start' && message.waitsForPrompt) continue;
      const text = shorten((await message.build()) ?? '', CONTEXT_LIMIT);
      if (text.length > room) break;
      taken.set(message, text);
      room -= text.length + SEPARATOR.length;
    }
    if (gone?.aborted) return '';
    // The hooks of parallel calls come together, and another may have taken a message while we built it.
    const mine = [...taken].filter(([{ delivery }]) => !delivery);
    for (const [message, text] of mine) {
      const signature = text.slice(0, SIGNATURE_LENGTH);
      message.delivery = { carrier, at: Date.now(), signature, isAnswered: false, isCheckable: false };
    }
    return mine.flatMap(([, text]) => text || []).join(SEPARATOR);
  }

  /** A hook has shown that the model replied, which the transcript may show only later. */
  noteAnswer(): void {
    for (const { delivery } of this.messages) if (delivery) delivery.isAnswered = true;
  }

  /** `isLive` says whether a record is on the live branch, now that `step` has been added. */
  noteStep({ id, entries, at }: Step, isLive: (recordId: string) => boolean): void {
    const isPrompt = entries.some(({ kind }) => kind === 'request' || kind === 'own-prompt');
    for (const message of this.messages) {
      const { delivery } = message;
      if (!delivery?.signature) continue;
      // A rewind shows in the transcript only with the prompt that follows it.
      const proof = isPrompt ? (delivery.recordId ?? delivery.answerId) : undefined;
      const isRewound = proof !== undefined && !isLive(proof);
      noteArrival(delivery, { id, entries, at });
      if (isRewound || (neverArrived(delivery) && !message.mayReachSubagent)) message.delivery = undefined;
    }
  }

  /** Esc before the first reply takes a prompt back, and a hook can block one. Either way our text went with it. */
  private takeBackUnanswered(): void {
    for (const message of this.messages)
      if (message.delivery?.carrier === 'prompt' && !message.delivery.isAnswered) message.delivery = undefined;
  }
}

function noteArrival(delivery: Delivery, { id, entries, at }: Pick<Step, 'id' | 'entries' | 'at'>): void {
  if (delivery.answerId) return;
  for (const entry of entries) {
    if (entry.kind !== 'attachment') continue;
    delivery.isCheckable = true;
    if (entry.hookContext.includes(delivery.signature)) delivery.recordId = id;
  }
  if (Date.parse(at ?? '') < delivery.at || !entries.some(({ kind }) => ANSWERS.includes(kind))) return;
  delivery.isAnswered = true;
  delivery.answerId = id;
}

/** Some releases drop what a hook adds at the start of a context. The agent has then gone on without it. */
function neverArrived({ carrier, isCheckable, answerId, recordId }: Delivery): boolean {
  return carrier === 'start' && isCheckable && answerId !== undefined && recordId === undefined;
}
