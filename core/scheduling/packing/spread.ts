import { groupBy } from '../../collections.js';
import type { Load } from './load.js';
import type { Item } from './problem.js';

/** In looks at an item in another bin. Small plans, where one node matters most, need far less. */
const MAX_WORK = 400_000;
/** How many bins are asked to take a replica. */
const MAX_BINS_ASKED = 64;

/**
 * Evens each workload out over the bins, by moves and swaps that change no bin. Greedy packing piles replicas
 * onto one node, and losing it would then take the workload down.
 */
export function spreadWorkloads(loads: Load[]): void {
  new Spreader(loads).run();
}

class Spreader {
  private work = 0;
  private readonly itemsOf: Map<object, Item[]>;
  private next = 0;

  constructor(private readonly loads: Load[]) {
    const items = new Set(loads.flatMap(({ contents }) => [...contents.keys()]));
    this.itemsOf = groupBy(items, ({ workload }) => workload);
  }

  run(): void {
    // Those with most of their replicas in one bin go first, as they have most to lose.
    let piles = this.loads
      .flatMap((load) => [...load.contents].map(([item, count]) => ({ load, item, part: count / item.count })))
      .sort((one, other) => other.part - one.part || one.item.count - other.item.count);
    while (piles.length > 0) piles = piles.filter(({ load, item }) => this.work < MAX_WORK && this.shed(load, item));
  }

  private replicasIn(load: Load, { workload }: Item): number {
    let replicas = 0;
    for (const item of this.itemsOf.get(workload)!) replicas += load.countOf(item);
    return replicas;
  }

  /** Returns whether one of the item went to a bin with fewer of its workload. */
  private shed(from: Load, item: Item): boolean {
    const replicas = from.countOf(item) > 0 ? this.replicasIn(from, item) : 0;
    for (let asked = 0; replicas > 1 && asked < Math.min(MAX_BINS_ASKED, this.loads.length); asked++) {
      const to = this.loads[this.next++ % this.loads.length]!;
      this.work++;
      if (!item.bins.has(to.bin) || this.replicasIn(to, item) > replicas - 2 || to.allowance(item) === 0) continue;
      if (this.exchange(from, to, item)) return true;
    }
    return false;
  }

  private exchange(from: Load, to: Load, item: Item): boolean {
    const fits = (back?: Item): boolean =>
      item.size.every((amount, at) => {
        const net = amount - (back?.size[at] ?? 0);
        return net <= to.free[at]! && -net <= from.free[at]!;
      });
    if (!fits()) {
      this.work += to.contents.size;
      const back = [...to.contents.keys()].find(
        (other) =>
          fits(other) &&
          other.workload !== item.workload &&
          other.bins.has(from.bin) &&
          this.replicasIn(from, other) < this.replicasIn(to, other) &&
          from.allowance(other) > 0,
      );
      if (!back) return false;
      to.add(back, -1);
      from.add(back, 1);
    }
    from.add(item, -1);
    to.add(item, 1);
    return true;
  }
}
