import type { Invocation } from '../claude/cli/arguments.ts';
import type { EarlierUse } from '../claude/cli/print-result.ts';
import { addToResult } from '../claude/cli/print-result.ts';
import { NEWLINE } from '../system/fs/lines.ts';

/** The stdout of a -p run with --keep-going. However many starts it takes, it has one result that covers them all. */
export class PrintOutput {
  private held: Buffer[] = [];
  private earlier: EarlierUse | undefined;

  constructor(private readonly format: Invocation['outputFormat']) {}

  /** Call it before each start. It returns what is to take that process's output, or undefined to let it pass. */
  begin(): Pick<Buffer[], 'push'> | undefined {
    // Only the last start's output is the answer. A stream loses only a line that was cut short.
    this.held = [];
    if (this.format !== 'stream-json') return this.held;
    return this.earlier && { push: (bytes) => this.passWholeLines(bytes) };
  }

  noteEarlierUse(use: Partial<EarlierUse>): void {
    this.earlier = { usd: 0, turns: 0, ...this.earlier, ...use };
  }

  finish(): void {
    if (this.held.length > 0) this.print(Buffer.concat(this.held.splice(0)));
  }

  private passWholeLines(bytes: Buffer): number {
    let start = 0;
    for (let end = bytes.indexOf(NEWLINE); end !== -1; end = bytes.indexOf(NEWLINE, start)) {
      this.print(Buffer.concat([...this.held.splice(0), bytes.subarray(start, end + 1)]));
      start = end + 1;
    }
    return this.held.push(bytes.subarray(start));
  }

  private print(output: Buffer): void {
    process.stdout.write(this.earlier && this.format !== 'text' ? addToResult(output, this.earlier) : output);
  }
}
