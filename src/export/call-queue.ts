import type { Call } from './calls.ts';
import type { Item } from './item.ts';

/** A call whose result has not come within this many items is taken to have none. */
const LONGEST_WAIT = 200;

/** Holds items back while a call before them lacks its result, so that parallel calls appear in the order asked. */
export class CallQueue {
  private readonly waiting: (Item | Call)[] = [];
  private readonly calls = new Map<string, Call>();

  add(item: Item): void {
    this.waiting.push(item);
  }

  /** Whichever half of a call comes first gives it its place. */
  addHalf(toolUseId: string, half: Pick<Call, 'request' | 'result'>): void {
    const known = this.calls.get(toolUseId);
    if (known && !(half.request ? known.request : known.result)) {
      Object.assign(known, half);
      return;
    }
    const call: Call = { kind: 'pair', toolUseId, ...half };
    this.calls.set(toolUseId, call);
    this.waiting.push(call);
  }

  /** Removes and returns what need wait no longer. */
  take({ all = false } = {}): (Item | Call)[] {
    const { waiting } = this;
    const mustWait = (each: Item | Call, index: number): boolean =>
      !all && each.kind === 'pair' && !(each.request && each.result) && waiting.length - index <= LONGEST_WAIT;
    const first = waiting.findIndex(mustWait);
    const ready = waiting.splice(0, first === -1 ? waiting.length : first);
    for (const each of ready)
      if (each.kind === 'pair' && this.calls.get(each.toolUseId) === each) this.calls.delete(each.toolUseId);
    return ready;
  }
}
