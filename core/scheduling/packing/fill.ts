import { Load } from './load.js';
import { shareOf, timesFitting, type Bin, type Vector } from './problem.js';
import type { Lot, Shelf, Stock } from './stock.js';

const MAX_SWAPS = 4;
/** Of an item that fits many times, this part goes in at once, before the choice is made again. */
const BATCH_PART = 1 / 3;

/** The lot of a shelf that is next in line for this bin. */
interface Cursor {
  shelf: Shelf;
  size: Vector;
  at: number;
  lot: Lot | undefined;
}

export interface Filling {
  load: Load;
  worth: number;
  /** In looks at a shelf. */
  work: number;
}

/** Fills one bin with the items that are worth most together: a knapsack, solved greedily and then improved by swaps. */
export function fillBin(bin: Bin, stock: Stock): Filling {
  const filler = new Filler(bin, stock);
  filler.topUp();
  for (let swaps = 0; swaps < MAX_SWAPS && filler.swap(); swaps++) filler.topUp();
  return filler;
}

class Filler implements Filling {
  readonly load: Load;
  worth = 0;
  work = 0;
  private readonly cursors: Cursor[];

  constructor(
    bin: Bin,
    private readonly stock: Stock,
  ) {
    this.load = new Load(bin);
    this.cursors = stock.shelvesFor(bin).map((shelf) => ({ shelf, size: shelf.size, at: 0, lot: shelf.lots[0] }));
  }

  /** Keeps adding the item that would make most of the free room, which is the one whose shape matches it best. */
  topUp(): void {
    const { free } = this.load;
    const open = [...this.cursors];
    for (;;) {
      let best: Cursor | undefined;
      let bestYield = 0;
      let kept = 0;
      this.work += open.length;
      for (const cursor of open) {
        const share = shareOf(cursor.size, free);
        if (!cursor.lot || share > 1) continue;
        open[kept++] = cursor;
        if (cursor.lot.worth <= bestYield * share) continue;
        best = cursor;
        bestYield = cursor.lot.worth / share;
      }
      open.length = kept;
      if (!best?.lot) return;
      const batch = Math.ceil(timesFitting(best.size, free) * BATCH_PART);
      const count = Math.min(batch, this.available(best.lot));
      if (count > 0) this.add(best.lot, count);
      this.advance(best);
    }
  }

  /** Makes the best exchange of some of one item for some of another. Returns whether any gains. */
  swap(): boolean {
    const { contents, free } = this.load;
    const room = [...free];
    let best: { out: Lot; outCount: number; into: Lot; intoCount: number } | undefined;
    let bestGain = this.worth * 1e-4;
    for (const cursor of this.cursors) {
      const into = this.advance(cursor);
      if (!into) continue;
      const available = this.available(into);
      this.work += contents.size;
      for (const [item, count] of contents) {
        const outCount = Math.max(1, timesToFree(item.size, cursor.size, free));
        if (outCount > count || item === into.item) continue;
        for (let at = 0; at < room.length; at++) room[at] = free[at]! + item.size[at]! * outCount;
        const intoCount = Math.min(available, timesFitting(cursor.size, room));
        const out = this.stock.lotOf(item);
        const gain = into.worth * intoCount - out.worth * outCount;
        if (gain > bestGain) [best, bestGain] = [{ out, outCount, into, intoCount }, gain];
      }
    }
    if (!best) return false;
    this.add(best.out, -best.outCount);
    this.add(best.into, best.intoCount);
    return true;
  }

  private available({ item, left }: Lot): number {
    return Math.min(left - this.load.countOf(item), this.load.allowance(item));
  }

  private advance(cursor: Cursor): Lot | undefined {
    while (cursor.lot && this.available(cursor.lot) === 0) cursor.lot = cursor.shelf.lots[++cursor.at];
    return cursor.lot;
  }

  private add(lot: Lot, count: number): void {
    this.load.add(lot.item, count);
    this.worth += lot.worth * count;
  }
}

/** How many of size `out` must leave before one of size `into` fits. */
function timesToFree(out: Vector, into: Vector, free: Vector): number {
  let times = 0;
  for (let at = 0; at < free.length; at++) {
    const lack = into[at]! - free[at]!;
    if (lack > 0) times = Math.max(times, lack / out[at]!);
  }
  return Math.ceil(times);
}
