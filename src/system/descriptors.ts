import { openSync } from 'node:fs';

const hidden = new Set<number>();
let devNull: number | undefined;

/**
 * Marks a descriptor that lacks close-on-exec, which Node cannot set. The pty's master is one: if another child of
 * ours held it, Claude Code would get no SIGHUP when we die.
 */
export function hideFromChildren(descriptor: number): void {
  hidden.add(descriptor);
}

/** The `stdio` entries from index 3 on that put /dev/null in place of every hidden descriptor. */
export function hiddenDescriptors(): (number | 'ignore')[] {
  if (hidden.size === 0) return [];
  devNull ??= openSync('/dev/null', 'r');
  const cover = devNull;
  return Array.from({ length: Math.max(...hidden) - 2 }, (_, index) => (hidden.has(index + 3) ? cover : 'ignore'));
}
