import { groupBy } from '../collections.js';
import { Load } from './load.js';
import type { Bin, Item, Vector } from './problem.js';

/** What is left of an item. */
export interface Lot {
  item: Item;
  left: number;
  worth: number;
  /** The most that one bin may hold. */
  perBin: number;
}

/** The lots of one size that may use the same bins. Filling a bin chooses among shelves, which are far fewer. */
export interface Shelf {
  size: Vector;
  /** Those that need most bins first. */
  lots: Lot[];
}

/** Filling one bin looks at no more shelves than this. */
const MAX_SHELVES = 96;

const mostUrgentFirst = (one: Lot, other: Lot): number =>
  other.left / other.perBin - one.left / one.perBin || other.worth - one.worth;

/** The items that are not packed yet. */
export class Stock {
  private readonly lots = new Map<Item, { lot: Lot; shelf: Shelf }>();
  private readonly shelvesByBin = new Map<Bin, Shelf[]>();

  constructor(worth: ReadonlyMap<Item, number>, bins: Bin[]) {
    for (const bin of bins) this.shelvesByBin.set(bin, []);
    const empty = new Load(bins[0]!);
    for (const [usable, items] of groupBy(worth.keys(), ({ bins }) => bins)) {
      const lots = items.map((item) => ({
        item,
        left: item.count,
        worth: worth.get(item)!,
        perBin: empty.allowance(item),
      }));
      const shelf = { size: items[0]!.size, lots: lots.sort(mostUrgentFirst) };
      for (const lot of lots) this.lots.set(lot.item, { lot, shelf });
      for (const bin of usable) this.shelvesByBin.get(bin)!.push(shelf);
    }
  }

  lotOf(item: Item): Lot {
    return this.lots.get(item)!.lot;
  }

  /** Those with something left for the bin: all of them, or an even sample of many. */
  shelvesFor(bin: Bin): Shelf[] {
    const shelves = this.shelvesByBin.get(bin)!.filter(({ lots }) => lots.length > 0);
    this.shelvesByBin.set(bin, shelves);
    if (shelves.length <= MAX_SHELVES) return shelves;
    return Array.from({ length: MAX_SHELVES }, (_, at) => shelves[Math.floor((at * shelves.length) / MAX_SHELVES)]!);
  }

  covers({ contents }: Load): boolean {
    for (const [item, count] of contents) if (this.lotOf(item).left < count) return false;
    return true;
  }

  remove({ contents }: Load): void {
    const touched = new Set<Shelf>();
    for (const [item, count] of contents) {
      const { lot, shelf } = this.lots.get(item)!;
      lot.left -= count;
      if (lot.left === 0 || lot.perBin < Infinity) touched.add(shelf);
    }
    for (const shelf of touched) shelf.lots = shelf.lots.filter(({ left }) => left > 0).sort(mostUrgentFirst);
  }

  leftovers(): Lot[] {
    return [...this.lots.values()].map(({ lot }) => lot).filter(({ left }) => left > 0);
  }
}
