import type { Ceiling, Ledger } from '../ledger.js';
import { fillBin, type Filling } from './fill.js';
import type { Load } from './load.js';
import type { Bin, Item } from './problem.js';
import { Stock, type Lot } from './stock.js';

/** A bin this close to the best that any other might reach is taken without filling those. */
const GOOD_ENOUGH = 0.998;

export interface Pass {
  loads: Load[];
  leftovers: Lot[];
  /** The ceilings that ruled out a bin. */
  blockers: Set<Ceiling>;
  work: number;
}

interface Contender {
  bin: Bin;
  cost: number;
  /** Worth for cost when last filled. As items only leave the stock, it will hardly do better. */
  promise: number;
  filling?: Filling;
}

/** Buys, again and again, the bin whose contents are worth most for its cost. Spends from `ledger`. */
export function packOnce(
  worth: ReadonlyMap<Item, number>,
  bins: Bin[],
  costOf: (bin: Bin) => number,
  ledger: Ledger,
): Pass {
  const stock = new Stock(worth, bins);
  const pass: Pass = { loads: [], leftovers: [], blockers: new Set(), work: 0 };
  const contenders = new Set(bins.map((bin): Contender => ({ bin, cost: costOf(bin), promise: Infinity })));
  const isCurrent = ({ filling }: Contender): boolean => filling !== undefined && stock.covers(filling.load);

  let leader: Contender | undefined;
  while (contenders.size > 0) {
    let top: Contender | undefined;
    for (const contender of contenders) if (!top || contender.promise > top.promise) top = contender;
    const next = leader && leader.promise >= top!.promise * GOOD_ENOUGH ? leader : top!;
    const blocker = ledger.blocker(next.bin.charge);
    if (blocker) pass.blockers.add(blocker);
    if (blocker || next.promise === 0) {
      contenders.delete(next);
      leader = undefined;
    } else if (isCurrent(next)) {
      const { load } = next.filling!;
      pass.loads.push(load);
      stock.remove(load);
      ledger.spend(next.bin.charge);
      next.filling = leader = undefined;
    } else {
      next.filling = fillBin(next.bin, stock);
      next.promise = next.filling.worth / next.cost;
      pass.work += next.filling.work;
      if (!leader || next.promise > leader.promise) leader = next;
    }
  }
  return { ...pass, leftovers: stock.leftovers() };
}
