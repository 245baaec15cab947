import { groupBy } from '../../scheduling/collections.js';
import { count, someOf } from '../../wording.js';
import { priceOf, settlesAtMs, type Candidate } from '../candidates.js';
import type { Stay } from '../decision.js';
import { partsOf } from '../fleet.js';
import type { Pass } from '../pass.js';
import { isStay, withoutReplacements, type Terms } from '../relocation.js';
import { priceOfOrders, type Order } from '../shop.js';
import { PriceFloor } from './price-floor.js';
import { Savings } from './saving.js';

/** Smaller sets first, as they evict fewer pods for their saving. */
const SET_SIZES = [2, 3, 4, 6, 10, 16];
/** Every node is examined alone. Sets of nodes are too many for that, so the most wasteful get this many plans. */
const MAX_PLANS_FOR_SETS = 60;

/**
 * Removes underused nodes: those that need no replacement, then one at a time for cheaper ones, then several at a
 * time. Returns why each of the others stays.
 */
export function consolidate(pass: Pass, free: Candidate[]): Map<Candidate, Stay> {
  const { agenda, fleet, input } = pass;
  // No move may count on a node that is about to go as empty, nor on one whose pods are still changing.
  const unsteady = [
    ...free.filter(({ isEmpty }) => isEmpty),
    ...pass.candidates.filter((candidate) => input.snapshot.nowMs < (settlesAtMs(candidate) ?? 0)),
  ];
  fleet.scheduler.setAside(unsteady.map(({ berth }) => berth));
  const search = new Search(
    pass,
    free.filter((candidate) => !candidate.isEmpty && !agenda.has(candidate)),
  );
  search.deleteNodes();
  search.replaceNodes();
  search.replaceSets();
  return search.stays;
}

class Search {
  readonly stays = new Map<Candidate, Stay>();
  private readonly floor: PriceFloor;
  private readonly savings: Savings;
  /** The most wasteful first. */
  private readonly ranked: Candidate[];

  constructor(
    private readonly pass: Pass,
    candidates: Candidate[],
  ) {
    this.floor = new PriceFloor(partsOf(pass.fleet.cluster).market);
    this.savings = new Savings(pass, this.floor);
    const useOf = (candidate: Candidate): number => Math.min(1, this.floor.of(candidate.movers) / priceOf([candidate]));
    const use = new Map(candidates.map((candidate) => [candidate, useOf(candidate)]));
    this.ranked = candidates.toSorted(
      (one, other) => use.get(one)! - use.get(other)! || one.disruptionCost - other.disruptionCost,
    );
  }

  deleteNodes(): void {
    for (const candidate of this.ranked) {
      if (this.pass.agenda.whyHeld([candidate], 'Underutilized')) continue;
      this.attempt([candidate], withoutReplacements({ kind: 'noCheaperOption' }));
    }
  }

  replaceNodes(): void {
    for (const candidate of this.remaining()) {
      const stay = this.attempt([candidate], this.savings.termsFor([candidate]));
      if (stay) this.stays.set(candidate, stay);
    }
  }

  replaceSets(): void {
    const { shop, agenda } = this.pass;
    const lastPlan = shop.plansMade + MAX_PLANS_FOR_SETS;
    const isOpen = (candidate: Candidate): boolean =>
      !agenda.has(candidate) && !['budget', 'receivingPods'].includes(this.stays.get(candidate)!.kind);
    for (const set of setsOf(this.ranked.filter(isOpen))) {
      if (shop.plansMade >= lastPlan) return;
      const movers = set.flatMap(({ movers }) => movers);
      if (!set.every(isOpen) || this.savings.whyTooDear(set, this.floor.of(movers))) continue;
      const stay = this.attempt(set, this.savings.termsFor(set));
      if (stay?.kind === 'budget') for (const candidate of set) this.stays.set(candidate, stay);
    }
  }

  private remaining(): Candidate[] {
    return this.ranked.filter((candidate) => !this.pass.agenda.has(candidate));
  }

  private attempt(candidates: Candidate[], terms: Terms): Stay | undefined {
    const { agenda, relocator } = this.pass;
    const notEvenForFree = this.savings.whyTooDear(candidates, 0);
    if (notEvenForFree) return notEvenForFree;
    const orders = relocator.relocate(candidates, terms, agenda.whyHeld(candidates, 'Underutilized'));
    if (isStay(orders)) return orders;
    const replacements = orders.map(({ planned }) => planned);
    agenda.add(candidates, 'Underutilized', describeMove(candidates, orders), replacements);
    return undefined;
  }
}

/** Runs of neighbours in the ranking: of all nodes, and of each pool and zone, whose pods are likelier to mix. */
function setsOf(ranked: Candidate[]): Candidate[][] {
  const byPool = [...groupBy(ranked, ({ pool }) => pool).values()];
  const byZone = byPool.flatMap((ofPool) => [...groupBy(ofPool, ({ offering }) => offering?.zone).values()]);
  const sets = new Map<string, Candidate[]>();
  for (let step = 0; step * SET_SIZES[0]! < ranked.length; step++) {
    for (const size of SET_SIZES) {
      for (const list of [ranked, ...byPool, ...byZone]) {
        const set = list.slice(step * size, (step + 1) * size);
        if (set.length > 1) sets.set(set.map(({ name }) => name).join(), set);
      }
    }
  }
  return [...sets.values()];
}

function describeMove(candidates: Candidate[], orders: Order[]): string {
  const pods = count(candidates.flatMap(({ movers }) => movers).length, 'pod');
  const types = orders.map(({ planned }) => `${planned.instanceType} (${planned.capacityType})`);
  const target = orders.length === 0 ? 'other nodes' : someOf(types, 4);
  const saving = Number((priceOf(candidates) - priceOfOrders(orders)).toPrecision(3));
  return `${pods} of ${count(candidates.length, 'node')} can move to ${target}, which saves $${saving} an hour`;
}
