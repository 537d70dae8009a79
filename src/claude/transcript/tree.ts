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

  /** A node none of whose predecessors is known goes on from the newest: a lost line must not cut the history off. */
  add(id: string, follows: string[] | null, isAttached: boolean): number {
    const { state } = this;
    const node = state.ids.length;
    const known = follows?.map((each) => this.find(each)).find((each) => each !== undefined);
    const child = this.orphans.get(id);
    const fallback = child === undefined ? state.newest : (state.parents[child] ?? -1);
    state.ids.push(id);
    state.parents.push(follows ? (known ?? fallback) : -1);
    this.nodes?.set(id, node);
    if (isAttached) state.attached.push(node);
    if (follows?.[0] && known === undefined) this.orphans.set(follows[0], node);
    if (child !== undefined && (known ?? -1) < child) state.parents[child] = node;
    else if (!id.startsWith(LOOSE)) state.newest = node;
    return node;
  }

  /** The newest node that goes on from `anchor`; without one, the newest of all. */
  leafBelow(anchor: number | undefined): number {
    const { parents, newest } = this.state;
    if (anchor === undefined) return newest;
    const below = new Set([anchor]);
    let leaf = anchor;
    for (let node = anchor + 1; node <= newest; node++) {
      if (!below.has(parents[node] ?? -1)) continue;
      below.add(node);
      if (!this.state.ids[node]?.startsWith(LOOSE)) leaf = node;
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
}

/** Starts the id that we give to a line with none, which nothing can follow. */
export const LOOSE = '~';
