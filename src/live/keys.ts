import type { Key, Keyboard } from '../claude/screen/keys.ts';
import type { Live } from '../feature/live.ts';
import { InputBox } from './fallbacks/input-box.ts';
import type { Sources } from './sources.ts';

const CHOOSING_KEYS: Key[] = ['text', 'enter', 'click'];

export type WatchedKeys = { keyboard: Keyboard; box: InputBox; times: NonNullable<Live['keys']> };

/** Follows the user's keys. A key proves little, since it does different things on different screens. */
export function watchKeys({ run, tracker, hookListeners }: Sources, keyboard: Keyboard): WatchedKeys {
  const box = new InputBox();
  const times = { pressedAt: 0, choseAt: 0 };
  hookListeners.push((event) => box.noteHook(event));

  keyboard.onKey((key) => {
    const { isTurnRunning, isPanelOpen, dialog } = tracker.state;
    const isChoice = CHOOSING_KEYS.includes(key);
    const isEscape = key === 'escape' || key === 'interrupt';
    times.pressedAt = Date.now();
    if (isChoice) times.choseAt = times.pressedAt;
    if (box.press(key)) void run.events.emit('userActed', { action: 'sent' });
    // In a turn, Claude Code says whether the key stopped it or only closed a panel.
    if (isEscape && !isTurnRunning && !isPanelOpen) void run.events.emit('userActed', { action: 'cancelled' });
    if (isEscape) tracker.observe({ kind: 'key', key: 'escape' });
    else if (key === 'back-tab') tracker.observe({ kind: 'key', key });
    else if (isChoice && dialog) tracker.observe({ kind: 'key', key: 'choice' });
  });
  return { keyboard, box, times };
}
