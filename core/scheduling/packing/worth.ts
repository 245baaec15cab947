import { solve } from 'yalps';
import { groupBy, remember } from '../collections.js';
import { shareOf, type Bin, type Item, type Vector } from './problem.js';

/** How much of an item's worth is what it would cost with only its like for company. Keeps every worth above 0. */
const SOLO_WEIGHT = 0.05;
/** A reservation is all but free, and soon used up, so it says nothing about what resources cost. */
const MIN_TELLING_PRICE = 1e-4;

/**
 * What each resource costs in the cheapest mix of fractional bins that covers `demand`. This is the dual problem:
 * the prices at which the demand is worth most while no bin's room is worth more than the bin costs.
 */
function resourcePrices(demand: Vector, bins: Bin[]): Vector {
  const scales = demand.map((_, at) => Math.max(...bins.map(({ room }) => room[at]!)));
  const sold = [...demand.keys()].filter((at) => demand[at]! > 0 && scales[at]! > 0);
  const { status, variables } = solve<number, number | 'worth'>({
    direction: 'maximize',
    objective: 'worth',
    constraints: bins.map(({ price }, index) => [index, { max: price }] as const),
    variables: sold.map((at) => [
      at,
      [
        ['worth', demand[at]! / scales[at]!],
        ...bins.map(({ room }, index) => [index, room[at]! / scales[at]!] as const),
      ],
    ]),
  });
  const prices = new Map(status === 'optimal' ? variables : []);
  return demand.map((_, at) => (prices.get(at) ?? 0) / (scales[at] || 1));
}

/** A first guess at what each item adds to the cost of the cheapest fleet. */
export function estimateWorth(items: Item[], bins: Bin[]): Map<Item, number> {
  const worth = new Map<Item, number>();
  const numbers = new Map(bins.map((bin, number) => [bin, number]));
  const pricesByBins = new Map<string, Vector>();
  const demand = bins[0]!.room.map((_, at) => items.reduce((sum, { size, count }) => sum + size[at]! * count, 0));
  for (const [usable, alike] of groupBy(items, ({ bins }) => bins)) {
    const { size } = alike[0]!;
    const paid = [...usable].filter(({ price }) => price >= MIN_TELLING_PRICE);
    const key = paid.map((bin) => numbers.get(bin)).join();
    const prices = remember(pricesByBins, key, () => resourcePrices(demand, paid));
    const pooled = size.reduce((sum, amount, at) => sum + amount * prices[at]!, 0);
    const solo = paid.length > 0 ? Math.min(...paid.map(({ price, room }) => price * shareOf(size, room))) : 1;
    for (const item of alike) worth.set(item, (1 - SOLO_WEIGHT) * pooled + SOLO_WEIGHT * solo);
  }
  return worth;
}
