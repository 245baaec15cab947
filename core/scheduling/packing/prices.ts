import { solve } from 'yalps';
import { dot, type Bin, type Vector } from './problem.js';

/** A reservation is all but free, and soon used up, so it says nothing about what resources cost. */
export const MIN_TELLING_PRICE = 1e-4;
/** Prices that value a demand this much below the best ones still have about a third of their weight. */
const BLEND = 0.02;

/**
 * What each resource costs in the cheapest mix of fractional bins that covers `demand`. This is the dual problem:
 * the prices at which the demand is worth most while no bin's room is worth more than the bin costs.
 */
function dualPrices(demand: Vector, bins: Bin[]): Vector {
  const scales = demand.map((_, at) => Math.max(...bins.map(({ room }) => room[at]!)));
  const sold = [...demand.keys()].filter((at) => scales[at]! > 0);
  const column = (at: number): [number | 'worth', number][] => [
    ['worth', demand[at]! / scales[at]!],
    ...bins.map(({ room }, index): [number, number] => [index, room[at]! / scales[at]!]),
  ];
  const { status, variables } = solve<number, number | 'worth'>({
    direction: 'maximize',
    objective: 'worth',
    constraints: bins.map(({ price }, index) => [index, { max: price }] as const),
    variables: sold.map((at) => [at, column(at)] as const),
  });
  const prices = new Map(status === 'optimal' ? variables : []);
  return demand.map((_, at) => (prices.get(at) ?? 0) / (scales[at] || 1));
}

/** Drops each bin that gives no more of anything for the money than another, which leaves a far smaller problem. */
function bestBuys(bins: Bin[]): Bin[] {
  const outdoes = (one: Bin, other: Bin): boolean =>
    one.room.every((amount, at) => amount * other.price >= other.room[at]! * one.price);
  let best: Bin[] = [];
  for (const bin of bins) {
    if (bin.price < MIN_TELLING_PRICE || best.some((other) => outdoes(other, bin))) continue;
    best = [...best.filter((other) => !outdoes(bin, other)), bin];
  }
  return best;
}

/**
 * The price of each resource, as it moves with what is left to pack. If the pods that are rich in memory pile up,
 * memory grows dear, and they are packed while there are still others to go with them.
 */
export class ResourcePrices {
  /** What the whole demand costs in fractional bins. */
  readonly lowerBound: number;
  private readonly corners: Vector[];

  constructor(demand: Vector, bins: Bin[]) {
    const buys = bestBuys(bins);
    const leaning = (times: number): Vector[] =>
      demand.map((_, towards) => demand.map((amount, at) => (at === towards ? amount * times : amount)));
    const corners = [demand, ...leaning(2), ...leaning(100)].map((direction) => dualPrices(direction, buys));
    this.lowerBound = dot(corners[0]!, demand);
    this.corners = [
      ...new Map(corners.map((prices) => [prices.map((one) => one.toPrecision(4)).join(), prices])).values(),
    ];
  }

  /** A blend, so that prices start to move before the demand reaches the point at which they would jump. */
  at(demand: Vector): Vector {
    const worths = this.corners.map((prices) => dot(prices, demand));
    const most = Math.max(...worths) || 1;
    const weights = worths.map((worth) => Math.exp((worth / most - 1) / BLEND));
    const total = weights.reduce((sum, weight) => sum + weight);
    return demand.map((_, at) => this.corners.reduce((sum, prices, k) => sum + prices[at]! * weights[k]!, 0) / total);
  }
}
