/** Columns, since a long session has a hundred thousand records. A node is an index into them, in order of arrival. */
export type TreeState = {
  ids: string[];
  /** -1 for a root. */
  parents: number[];
  /** The nodes that are live whenever their parent is. The results of parallel calls hang beside the chain so. */
  attached: number[];
  /** The node that was written last, or -1. */
  newest: number;
};

/** The parent links of a transcript. A rewind, or a second terminal, leaves several branches in one file. */
export class Tree {
  private nodes: Map<string, number> | undefined;
  /** Nodes by the id of a parent that has not come yet. A first prompt is sometimes written after its reply. */
  private readonly orphans = new Map<string, number>();

  constructor(readonly state: TreeState = { ids: [], parents: [], attached: [], newest: -1 }) {}

  find(id: string): number | undefined {
    this.nodes ??= new Map(this.state.ids.map((each, node) => [each, node]));
    return this.nodes.get(id);
  }

  /**
   * A node none of whose predecessors is known goes on from the newest: a lost line must not cut the history off.
   * One that `canStartBranch` becomes the newest wherever it hangs. Any other does so only if it follows the newest.
   */
  add(id: string, follows: string[] | null, { isAttached = false, canStartBranch = true } = {}): number {
    const { state } = this;
    const node = state.ids.length;
    const known = follows?.map((each) => this.find(each)).find((each) => each !== undefined);
    const child = this.orphans.get(id);
    const fallback = child === undefined ? state.newest : (state.parents[child] ?? -1);
    const parent = follows ? (known ?? fallback) : -1;
    state.ids.push(id);
    state.parents.push(parent);
    this.nodes?.set(id, node);
    if (isAttached) state.attached.push(node);
    if (follows?.[0] && known === undefined && !this.orphans.has(follows[0])) this.orphans.set(follows[0], node);
    this.orphans.delete(id);
    if (child !== undefined && this.adopt(node, child)) {
      if (state.newest === parent) state.newest = this.leafBelow(child);
    } else if (!id.startsWith(LOOSE) && (canStartBranch || parent === state.newest)) state.newest = node;
    return node;
  }

  /** The newest node that goes on from `anchor`; without one, the newest of all. */
  leafBelow(anchor: number | undefined): number {
    const { ids, parents, newest } = this.state;
    if (anchor === undefined || this.descendsFrom(newest, anchor)) return newest;
    const below = new Set([anchor]);
    let leaf = anchor;
    for (let node = anchor + 1; node < parents.length; node++) {
      if (!below.has(parents[node] ?? -1)) continue;
      below.add(node);
      if (!ids[node]?.startsWith(LOOSE)) leaf = node;
    }
    return leaf;
  }

  /** 1 for each node of the branch that ends in `leaf`. */
  branchTo(leaf: number): Uint8Array {
    const { parents, attached } = this.state;
    const isLive = new Uint8Array(parents.length);
    for (let node = leaf; isLive[node] === 0; node = parents[node] ?? -1) isLive[node] = 1;
    for (const node of attached) if (isLive[parents[node] ?? -1] !== 0) isLive[node] = 1;
    return isLive;
  }

  /**
   * 0 for each node that was left behind on the way to `leaf`, and 1 for the others. Claude Code leaves short dead ends
   * in ordinary use, such as the records of /exit, so a side branch counts as left behind only if it holds a `prompt`.
   */
  liveNodes(leaf: number, prompts: number[]): Uint8Array {
    const { parents } = this.state;
    const isLive = this.branchTo(leaf);
    const isLeftBehind = new Uint8Array(parents.length);
    for (const prompt of prompts)
      for (let node = prompt; isLive[node] === 0 && !isLeftBehind[node]; node = parents[node] ?? -1)
        isLeftBehind[node] = 1;
    // A parent nearly always comes before its children, so the second round seldom finds anything.
    for (let hasChanged = true; hasChanged; ) {
      hasChanged = false;
      for (let node = 0; node < parents.length; node++) {
        if (isLeftBehind[node] || !isLeftBehind[parents[node] ?? -1]) continue;
        isLeftBehind[node] = 1;
        hasChanged = true;
      }
    }
    return isLeftBehind.map((flag) => 1 - flag);
  }

  /** Hangs `child` under its parent, which has come late. False if the links that the records state would form a loop. */
  private adopt(parent: number, child: number): boolean {
    const { parents } = this.state;
    if (this.descendsFrom(parent, child)) {
      // The way from one to the other may lead through the place that we guessed for another orphan.
      const guessed = [...this.orphans.values()].find(
        (orphan) => this.descendsFrom(parent, orphan) && this.descendsFrom(orphan, child),
      );
      if (guessed === undefined) return false;
      parents[guessed] = parents[child] ?? -1;
    }
    parents[child] = parent;
    return true;
  }

  private descendsFrom(node: number, ancestor: number): boolean {
    let at = node;
    while (at !== -1 && at !== ancestor) at = this.state.parents[at] ?? -1;
    return at === ancestor;
  }
}

/** Starts the id that we give to a line with none, which nothing can follow. */
export const LOOSE = '~';
