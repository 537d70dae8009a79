import { openSync } from 'node:fs';

// On the global object, because the launcher and the supervisor are bundled apart.
const state = globalThis as { claudeSafeHidden?: { descriptor: number; devNull: number } };

/**
 * Marks the pty's master, which lacks close-on-exec, a flag that Node cannot set. If another child of ours held it,
 * Claude Code would get no SIGHUP when we die.
 */
export function hideFromChildren(descriptor: number): void {
  state.claudeSafeHidden = { descriptor, devNull: openSync('/dev/null', 'r') };
}

/** The `stdio` entries from index 3 on that put /dev/null in place of the hidden descriptor. */
export function hiddenDescriptors(): (number | 'ignore')[] {
  const hidden = state.claudeSafeHidden;
  return hidden ? [...Array<'ignore'>(hidden.descriptor - 3).fill('ignore'), hidden.devNull] : [];
}
