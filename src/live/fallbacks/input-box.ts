import type { HookEvent } from '../../claude/hooks/events.ts';
import type { Key } from '../../claude/screen/keys.ts';

/**
 * What we can prove about Claude Code's input box from keys and hooks alone. Whenever a key's effect is uncertain,
 * such as recalling history or opening a menu, the box counts as in use until a hook shows that it was sent.
 */
export class InputBox {
  /** Characters typed since the last Enter; undefined if we cannot tell. */
  private length: number | undefined = 0;
  /** An Enter sent something, and no hook has said what. It may have opened a menu. */
  private isUnconfirmed = false;
  private readonly dialogs: string[] = [];
  private textInDialog = 0;

  get isFree(): boolean {
    return this.length === 0 && !this.isUnconfirmed && this.dialogs.length === 0;
  }

  /** Returns whether the key sent something that the user had typed. */
  press(key: Key): boolean {
    if (this.dialogs.length > 0) {
      if (key === 'enter' || key === 'escape' || key === 'interrupt') this.dialogs.shift();
      // One digit answers a dialog, unseen by us until its tool ends. Whatever follows may be a draft.
      if (key === 'paste' || (key === 'text' && ++this.textInDialog > this.dialogs.length)) this.length = undefined;
      if (this.dialogs.length === 0) this.textInDialog = 0;
      return false;
    }
    const hadContent = this.length !== 0;
    if (key === 'enter') {
      this.isUnconfirmed ||= hadContent;
      this.length = 0;
      return hadContent;
    }
    if (key === 'text' || key === 'newline') this.length = this.length === undefined ? undefined : this.length + 1;
    else if (key === 'backspace') this.length = this.length && this.length - 1;
    else if (key === 'interrupt' && this.length) this.length = 0;
    // Esc and Ctrl-C in mid-turn can put the last prompt back in the box.
    else if (key !== 'click') this.length = undefined;
    return false;
  }

  noteHook(event: HookEvent): void {
    if (event.kind === 'dialog') this.dialogs.push(event.tool);
    if (event.kind === 'tool-end') this.closeDialog(event.tool);
    const showsInputWasTaken =
      (event.kind === 'prompt' && event.request !== undefined) ||
      (event.kind === 'pre-compact' && event.trigger === 'manual') ||
      (event.kind === 'session-start' && event.source !== 'compact');
    if (showsInputWasTaken) this.isUnconfirmed = false;
  }

  /** A dialog can also be answered by a digit, a click or the user's own hook. */
  private closeDialog(tool: string): void {
    const index = this.dialogs.indexOf(tool);
    if (index !== -1) this.dialogs.splice(index, 1);
    if (this.dialogs.length === 0) this.textInDialog = 0;
  }
}
