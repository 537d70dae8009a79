type Linked = { id: string; follows: string[] | null };

/** How many later records are read in search of a parent. One that was lost must not hold up the rest for long. */
const LOOK_AHEAD = 50;

/** Claude Code sometimes writes a result before its call, or a reply before its prompt. This puts each after its parent. */
export class LinkOrder<T extends Linked> {
  private readonly known = new Set<string>();
  private readonly held = new Map<string, T>();
  private readonly awaited = new Set<string>();

  has(id: string): boolean {
    return this.known.has(id);
  }

  /** Takes the next record of the file, and returns those whose turn has come. */
  add(step: T): T[] {
    const { known, held, awaited } = this;
    const [parent] = step.follows ?? [];
    known.add(step.id);
    awaited.delete(step.id);
    if (parent !== undefined && !step.follows?.some((id) => known.has(id))) awaited.add(parent);
    if (awaited.size === 0 && held.size === 0) return [step];
    held.set(step.id, step);
    return awaited.size === 0 || held.size > LOOK_AHEAD ? this.flush() : [];
  }

  flush(): T[] {
    const ordered: T[] = [];
    const release = (id: string): void => {
      const step = this.held.get(id);
      if (!step) return;
      this.held.delete(id);
      for (const parent of step.follows ?? []) release(parent);
      ordered.push(step);
    };
    for (const id of this.held.keys()) release(id);
    this.awaited.clear();
    return ordered;
  }
}
