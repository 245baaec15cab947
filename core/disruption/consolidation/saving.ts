import type { NodePool } from '../../api/nodepool.js';
import { groupBy } from '../../scheduling/collections.js';
import { priceOf, type Candidate } from '../candidates.js';
import type { Stay } from '../decision.js';
import type { Pass } from '../pass.js';
import { isStay, type Terms } from '../relocation.js';
import type { Mover } from '../scheduler-model.js';
import { priceOfOrders, type Order } from '../shop.js';
import { narrowed } from './menu.js';
import type { PriceFloor } from './price-floor.js';

/** With fewer, one spot node after another would chase the lowest price into the capacity most often interrupted. */
const SPOT_TO_SPOT_TYPES = 15;
/** Under `Balanced`: the share of a pool's cost that a move saves, over the share of its disruption cost. */
const MIN_BALANCE = 0.5;
/** Sums of prices are not exact. */
const LEAST_SAVING = 1e-9;

const disruptionCostOf = (candidates: readonly Candidate[]): number =>
  candidates.reduce((sum, { disruptionCost }) => sum + disruptionCost, 0);

/** Judges whether a move saves enough. */
export class Savings {
  /** For each `Balanced` pool: the dollars an hour that a unit of disruption cost must save. */
  private readonly tolls = new Map<NodePool, number>();

  constructor(
    private readonly pass: Pass,
    private readonly floor: PriceFloor,
  ) {
    for (const [pool, all] of groupBy(pass.candidates, ({ pool }) => pool)) {
      if (pool.spec.disruption.consolidationPolicy !== 'Balanced') continue;
      this.tolls.set(pool, (MIN_BALANCE * priceOf(all)) / disruptionCostOf(all));
    }
  }

  /** Why replacements at this price are not worth the evictions. */
  whyTooDear(candidates: readonly Candidate[], newPrice: number): Stay | undefined {
    const saving = priceOf(candidates) - newPrice;
    if (saving < LEAST_SAVING) return { kind: 'noCheaperOption' };
    if (saving < this.minSaving(candidates)) {
      return { kind: 'savingTooSmall', minPercent: this.pass.input.policy.minSavingPercent };
    }
    return saving < this.balancedSaving(candidates) ? { kind: 'notWorthDisruption' } : undefined;
  }

  termsFor(candidates: readonly Candidate[]): Terms {
    return { order: (movers) => this.whyHopeless(candidates, movers) ?? this.order(candidates, movers) };
  }

  private whyHopeless(candidates: readonly Candidate[], movers: Mover[]): Stay | undefined {
    const floor = this.floor.of(movers);
    // Only the planner can say why a pod has no offer.
    if (floor === Infinity || !this.whyTooDear(candidates, floor)) return undefined;
    const price = priceOf(candidates);
    return this.whyTooDear(candidates, this.floor.singleOffer(movers, price)?.price ?? price);
  }

  private order(candidates: readonly Candidate[], movers: Mover[]): Order[] | Stay {
    const orders = this.pass.shop.order(movers, candidates);
    if (isStay(orders)) return orders;
    const newPrice = priceOfOrders(orders);
    const tooDear = this.whyTooDear(candidates, newPrice);
    if (tooDear) return tooDear;
    const isFromSpot = candidates.every(({ offering }) => offering?.capacityType === 'spot');
    const needed = Math.max(LEAST_SAVING, this.minSaving(candidates), this.balancedSaving(candidates));
    // The replacements share what is saved beyond the need, so the move pays even if each falls back to its dearest.
    const leeway = Math.max(1, (priceOf(candidates) - needed) / Math.max(newPrice, LEAST_SAVING));
    const kept: Order[] = [];
    for (const order of orders) {
      const isSpotToSpot = isFromSpot && order.planned.capacityType === 'spot';
      if (isSpotToSpot && !this.pass.input.policy.spotToSpot) return { kind: 'spotToSpotOff' };
      const exactTypes = isSpotToSpot && candidates.length === 1 ? SPOT_TO_SPOT_TYPES : undefined;
      const outcome = narrowed(order, order.planned.hourlyPrice * leeway, exactTypes);
      if ('kind' in outcome) return outcome;
      kept.push(outcome);
    }
    return kept;
  }

  private minSaving(candidates: readonly Candidate[]): number {
    return (priceOf(candidates) * this.pass.input.policy.minSavingPercent) / 100;
  }

  /** A saving is shared between pools in proportion to price, and each `Balanced` one must get enough. */
  private balancedSaving(candidates: readonly Candidate[]): number {
    if (this.tolls.size === 0) return 0;
    const needs = [...groupBy(candidates, ({ pool }) => pool)].map(([pool, own]) => {
      const toll = this.tolls.get(pool);
      return toll ? (toll * disruptionCostOf(own) * priceOf(candidates)) / priceOf(own) : 0;
    });
    return Math.max(...needs);
  }
}
