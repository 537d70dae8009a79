import { holdsWork, type ListedSegment, type SegmentName } from './names.ts';

/** One line of a session's history. There are several if two machines went on from the same point. */
export type Branch = {
  /** The writer of its last segment. */
  name: string;
  last: ListedSegment;
  /** From the first segment on, as far as none is missing. */
  chain: ListedSegment[];
  /** The number of the first segment that is missing. */
  missing: number | undefined;
};

/** The segments of one session, linked by their names. */
export class History {
  private readonly byId: Map<string, ListedSegment>;

  constructor(private readonly segments: ListedSegment[]) {
    this.byId = new Map(segments.map((segment) => [idOf(segment), segment]));
  }

  /** Whether this segment and all before it are there. */
  reaches({ number, writer }: Pick<SegmentName, 'number' | 'writer'>): boolean {
    const segment = this.byId.get(idOf({ number, writer }));
    return number === 0 || (segment !== undefined && this.walkBack(segment)[0]?.number === 1);
  }

  /** The latest first. A fork that adds nothing to the conversation, as a mere exit makes one, is left out. */
  branches(): Branch[] {
    const parents = new Set(this.segments.map(parentIdOf));
    const ends = this.segments
      .filter((segment) => !parents.has(idOf(segment)))
      .sort((a, b) => b.modifiedAt - a.modifiedAt || b.number - a.number)
      .map((last) => this.branchEndingIn(last));
    return ends.filter((branch, place) =>
      ends.every(
        (other, otherPlace) =>
          other === branch || addsTo(branch, other) || (!addsTo(other, branch) && place < otherPlace),
      ),
    );
  }

  private branchEndingIn(last: ListedSegment): Branch {
    const chain = this.walkBack(last);
    const [first = last] = chain;
    if (first.number === 1) return { name: last.writer, last, chain, missing: undefined };
    // The link across a gap is lost, so the nearest segment before it stands in, of the same writer if there is one.
    const [before] = this.segments
      .filter(({ number }) => number < first.number - 1)
      .sort(
        (a, b) =>
          Number(b.writer === first.parent) - Number(a.writer === first.parent) ||
          b.number - a.number ||
          a.modifiedAt - b.modifiedAt,
      );
    const whole = before ? this.branchEndingIn(before).chain : [];
    return { name: last.writer, last, chain: whole, missing: whole.length + 1 };
  }

  private walkBack(last: ListedSegment): ListedSegment[] {
    const chain: ListedSegment[] = [];
    for (let at: ListedSegment | undefined = last; at; at = this.byId.get(parentIdOf(at))) chain.push(at);
    return chain.reverse();
  }
}

export function passesThrough({ chain }: Branch, segmentName: string | undefined): boolean {
  return chain.some(({ name }) => name === segmentName);
}

/** Whether `branch` has some of the conversation that `other` lacks. What lies beyond a gap counts as such. */
function addsTo(branch: Branch, other: Branch): boolean {
  if (branch.missing !== undefined) return other.missing === undefined || branch.chain.length > other.chain.length;
  return branch.chain.some((segment, place) => holdsWork(segment) && other.chain[place] !== segment);
}

function idOf({ number, writer }: Pick<SegmentName, 'number' | 'writer'>): string {
  return `${number}-${writer}`;
}

function parentIdOf({ number, parent }: SegmentName): string {
  return idOf({ number: number - 1, writer: parent });
}
