import type { Step } from '../claude/transcript/steps.ts';

/** A prompt is in the transcript well within this time after its hook. */
const RECORDING_MS = 3000;

/**
 * Two terminals on one session write two branches into one transcript. This tracks the anchor: the latest record that
 * matches a prompt or a compaction which our own hooks announced. If that is uncertain there is no anchor, and the
 * file's newest record counts.
 */
export class OwnBranch {
  private known: string | undefined;
  private prompt: { text: string; at: number } | undefined;
  private compactingSince: string | undefined;

  constructor(private readonly onAnchor: (anchor: string | undefined) => void) {}

  get anchor(): string | undefined {
    // If we did not find our last prompt in the transcript, the user may have rewound to before the anchor.
    return this.prompt && Date.now() - this.prompt.at > RECORDING_MS ? undefined : this.known;
  }

  /** `request` is undefined for a prompt that the user did not type. */
  expectPrompt(request: string | undefined): void {
    if (request !== undefined) this.prompt = { text: request, at: Date.now() };
    this.compactingSince = undefined;
  }

  expectCompaction(): void {
    this.compactingSince = new Date().toISOString();
  }

  noteStep({ id, entries, at = '' }: Step): void {
    for (const entry of id ? entries : []) {
      const isOurPrompt = entry.kind === 'request' && entry.text.trim() === this.prompt?.text.trim();
      const isOurBoundary =
        entry.kind === 'boundary' && this.compactingSince !== undefined && at >= this.compactingSince;
      if (isOurPrompt) this.prompt = undefined;
      if (isOurBoundary) this.compactingSince = undefined;
      if (isOurPrompt || isOurBoundary) this.moveTo(id);
    }
    if (this.anchor !== this.known) this.moveTo(undefined);
  }

  private moveTo(id: string | undefined): void {
    this.known = id;
    if (id === undefined) this.prompt = undefined;
    this.onAnchor(id);
  }
}
