import type { Duplex } from 'node:stream';
import { PROTOCOL_VERSION } from '../protocol/messages.ts';
import type { FromView, ToView } from '../protocol/view-link.ts';
import { fromView, openLink } from '../protocol/view-link.ts';
import type { Exit } from '../system/process/exit.ts';
import { withTimeout } from '../system/time.ts';
import type { Size } from '../terminal/child.ts';
import { createModeTracker } from '../terminal/modes.ts';
import type { View, ViewListener } from '../terminal/view.ts';

/** A dead connection must not hold up the work, so a terminal that is this far behind misses output until it catches up. */
const BACKLOG_BYTES = 4 * 1024 * 1024;
/** Time for the program to notice one size before it gets the next. */
const REPAINT_MS = 150;
const GOODBYE_MS = 2000;
const CLEAR_SCREEN = '\x1b[H\x1b[2J';

type Joined = { socket: Duplex; send(message: ToView): boolean; isBehind: boolean };

/** The view of a run that outlives its terminal. Terminals come and go, and the one that joined last is shown the run. */
export class JoiningViews implements View {
  private joined: Joined | undefined;
  private listener: ViewListener | undefined;
  private readonly modes = createModeTracker(() => {});
  private onSwitch = (): void => {};
  private onResumed = (): void => {};
  private areKeysHeld = false;
  onSignal: (signal: NodeJS.Signals) => void = () => {};

  constructor(
    private currentSize: Size,
    private readonly onSshAgent: (socketPath: string) => void,
  ) {}

  get isUnseen(): boolean {
    return this.joined === undefined;
  }

  /** There is one supervisor at a time, so a listener replaces the one before. */
  onChange(listener: () => void): void {
    this.onSwitch = listener;
  }

  /** `isFirst` is for the terminal that started the run, which has missed nothing and needs no greeting. */
  accept(socket: Duplex, { isFirst = false } = {}): void {
    const view: Joined = {
      socket,
      isBehind: false,
      send: openLink<FromView, ToView>(socket, fromView, (message) => this.onMessage(view, message)),
    };
    socket.on('close', () => view === this.joined && this.switchTo(undefined));
    socket.on('drain', () => view === this.joined && view.isBehind && this.repaint(view));
    if (isFirst) this.joined = view;
  }

  size(): Size {
    return this.currentSize;
  }

  open(listener: ViewListener): void {
    this.listener = listener;
  }

  write(bytes: string): boolean {
    const { joined } = this;
    this.modes.scan(bytes);
    if (joined && joined.socket.writableLength > BACKLOG_BYTES) joined.isBehind = true;
    if (!joined?.isBehind) joined?.send({ kind: 'output', bytes });
    return true;
  }

  holdKeys(isHeld: boolean): void {
    this.areKeysHeld = isHeld;
    this.joined?.socket[isHeld ? 'pause' : 'resume']();
  }

  suspend(): Promise<void> {
    return new Promise((resolve) => {
      this.onResumed = resolve;
      if (this.joined) this.joined.send({ kind: 'suspend' });
      else resolve();
    });
  }

  resetModes(): void {
    this.write(this.modes.undo());
  }

  async close(): Promise<void> {
    this.listener = undefined;
  }

  /** Tells the attached terminal, if there is one, how the run has ended. */
  async finish(exit: Exit, lines: string[]): Promise<void> {
    const { joined } = this;
    joined?.send({ kind: 'end', exit, lines });
    await withTimeout(GOODBYE_MS, new Promise<void>((resolve) => (joined ? joined.socket.end(resolve) : resolve())));
  }

  private onMessage(view: Joined, message: FromView): void {
    if (message.kind === 'hello' && view !== this.joined) this.greet(view, message);
    if (view !== this.joined) return;
    if (message.kind === 'keys') this.listener?.keys(Buffer.from(message.bytes, 'latin1'));
    if (message.kind === 'resize') this.resize(message.size);
    if (message.kind === 'resumed') this.onResumed();
    if (message.kind === 'signal')
      (message.signal === 'SIGTSTP' ? this.listener?.stopRequested : this.onSignal)?.(message.signal);
  }

  private greet(view: Joined, { version, size, sshAgent }: Extract<FromView, { kind: 'hello' }>): void {
    const isNewer = version > PROTOCOL_VERSION;
    const line = isNewer
      ? 'This run belongs to an older claude-safe. End it with "claude-safe quit", and resume it.'
      : 'Another terminal has taken over this run.';
    const leaving = isNewer ? view : this.joined;
    leaving?.send({ kind: 'end', exit: { code: Number(isNewer) }, lines: [line] });
    leaving?.socket.end();
    if (isNewer) return;
    this.currentSize = size;
    if (sshAgent) this.onSshAgent(sshAgent);
    this.switchTo(view);
    if (this.areKeysHeld) view.socket.pause();
    view.send({ kind: 'output', bytes: this.modes.replay() });
    this.repaint(view);
  }

  private switchTo(view: Joined | undefined): void {
    this.joined = view;
    this.onResumed();
    this.onSwitch();
  }

  // Claude Code draws everything again when the size changes, and nothing when it is told the same size.
  private repaint(view: Joined): void {
    const { columns, rows } = this.currentSize;
    view.isBehind = false;
    view.send({ kind: 'output', bytes: CLEAR_SCREEN });
    this.listener?.resized({ columns, rows: Math.max(rows - 1, 1) });
    setTimeout(() => this.listener?.resized(this.currentSize), REPAINT_MS);
  }

  private resize(size: Size): void {
    this.currentSize = size;
    this.listener?.resized(size);
  }
}
