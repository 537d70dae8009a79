import type { Run } from '../feature/run.ts';
import { awakeNow } from '../system/awake.ts';

/** Whether the user is there. A terminal can stay attached for days with nobody at it, as under tmux. */
export class Presence {
  private switchedAt = 0;
  private noted = { signAt: 0, awakeAt: awakeNow() };

  constructor(private readonly run: Run) {
    const { presence } = run.claude;
    presence?.onChange(() => {
      this.switchedAt = Date.now();
      void run.events.emit('happened', { kind: presence.isUnseen ? 'unseen' : 'joined' });
    });
  }

  /** It goes on with no terminal attached. */
  get isUnseen(): boolean {
    return this.run.claude.presence?.isUnseen ?? false;
  }

  /** When the user last pressed a key, or opened or closed the terminal. Where we see no keys, their last request. */
  get lastSignAt(): number {
    const { keys, state } = this.run.live;
    return Math.max(this.switchedAt, keys?.pressedAt ?? state.requestedAt ?? 0);
  }

  /** The time awake since then. Call it regularly, since a sign is dated when it is first noticed here. */
  quietMs(): number {
    if (this.noted.signAt !== this.lastSignAt) this.noted = { signAt: this.lastSignAt, awakeAt: awakeNow() };
    return awakeNow() - this.noted.awakeAt;
  }

  get isAway(): boolean {
    return this.isUnseen || this.quietMs() >= this.run.settings.awayAfterMinutes * 60_000;
  }
}
