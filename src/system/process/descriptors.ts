import { openSync } from 'node:fs';

let hidden: { descriptor: number; devNull: number } | undefined;

/**
 * Marks the pty's master, which lacks close-on-exec, a flag that Node cannot set. If another child of ours held it,
 * Claude Code would get no SIGHUP when we die.
 */
export function hideFromChildren(descriptor: number): void {
  hidden = { descriptor, devNull: hidden?.devNull ?? openSync('/dev/null', 'r') };
}

/** The `stdio` entries from index 3 on that put /dev/null in place of the hidden descriptor. */
export function hiddenDescriptors(): (number | 'ignore')[] {
  return hidden ? [...Array<'ignore'>(hidden.descriptor - 3).fill('ignore'), hidden.devNull] : [];
}
