import { LABELS } from '../api/names.js';
import type { NodePool } from '../api/nodepool.js';
import { claimFor } from '../scheduling/claim-template.js';
import { groupBy, least } from '../scheduling/collections.js';
import { ExistingHost } from '../scheduling/hosts.js';
import { worstCharge, type Ceiling } from '../scheduling/ledger.js';
import { machineName, type Purchase } from '../scheduling/machines.js';
import type { PlannedNode } from '../scheduling/plan.js';
import type { Snapshot } from '../scheduling/snapshot.js';
import type { Candidate } from './candidates.js';
import type { Stay } from './decision.js';
import { partsOf, type Fleet } from './fleet.js';
import { Berth, type Mover } from './scheduler-model.js';

/** A replacement to launch. */
export interface Order {
  planned: PlannedNode;
  /** All that its claim admits, cheapest first. */
  menu: Purchase[];
}

export const priceOfOrders = (orders: readonly Order[]): number =>
  orders.reduce((sum, { planned }) => sum + planned.hourlyPrice, 0);

/** Buys replacements through the planner, within what the pass's earlier moves leave of the limits. */
export class Shop {
  /** How often the planner was asked, which is most of a pass's work. */
  plansMade = 0;
  private berthsMade = 0;
  private readonly pools: Map<string, NodePool>;
  private readonly nodeNames: string[];
  private readonly nodesByZone: Map<string | undefined, number>;
  private readonly growth = new Map<Ceiling, number>();

  constructor(
    private readonly fleet: Fleet,
    { pools }: Snapshot,
  ) {
    this.pools = new Map(pools.map((pool) => [pool.metadata.name, pool]));
    this.nodeNames = fleet.members.map(({ host }) => machineName(host.machine));
    const byZone = groupBy(fleet.members, ({ host }) => host.label(LABELS.zone));
    this.nodesByZone = new Map([...byZone].map(([zone, { length }]) => [zone, length]));
  }

  /** New nodes for these pods, in place of the candidates. */
  order(movers: readonly Mover[], candidates: readonly Candidate[]): Order[] | Stay {
    this.plansMade++;
    const { nodes, unschedulable } = this.fleet.cluster.simulate({
      pods: movers.map(({ pod }) => pod),
      without: candidates.map(({ name }) => name),
      // Which pods the other nodes take is for kube-scheduler to say, not the planner.
      closed: this.nodeNames,
    });
    const [homeless] = unschedulable;
    if (homeless) return { kind: 'podFitsNowhere', pod: homeless.pod, why: homeless.reason };
    const added = new Map<string | undefined, number>();
    const crowd = (zone: string): number => (this.nodesByZone.get(zone) ?? 0) + (added.get(zone) ?? 0);
    return nodes.map((planned) => {
      const menu = this.menuOf(planned);
      const zones = menu.filter((one) => isAsPlanned(one, planned)).map(({ offering }) => offering.zone);
      const zone = least(zones, (one, other) => crowd(one) - crowd(other)) ?? planned.zone;
      added.set(zone, (added.get(zone) ?? 0) + 1);
      return { planned: { ...planned, zone }, menu };
    });
  }

  /** The node that an order will become, with only its DaemonSets on it. */
  berthFor({ planned }: Order): Berth {
    const machine = { claim: claimFor(this.pools.get(planned.nodePool)!, planned, `(new ${this.berthsMade++})`) };
    const { purchases, cluster } = this.fleet;
    const host = new ExistingHost(machine, purchases.of(machine), [], partsOf(cluster).grouping);
    return new Berth(host, planned.allocatable);
  }

  /** The planner held this move to the limits. Any of the earlier ones may happen too. */
  whyOverLimit(orders: readonly Order[], candidates: readonly Candidate[]): Stay | undefined {
    if (this.growth.size === 0) return undefined;
    for (const { ceiling, amount, left } of this.growthBy(orders, candidates)) {
      if (amount + (this.growth.get(ceiling) ?? 0) <= left) continue;
      return { kind: 'cannotLaunch', why: `with other replacements it could exceed ${ceiling.description}` };
    }
    return undefined;
  }

  confirm(orders: readonly Order[], candidates: readonly Candidate[]): void {
    for (const { planned } of orders) this.nodesByZone.set(planned.zone, (this.nodesByZone.get(planned.zone) ?? 0) + 1);
    for (const { ceiling, amount } of this.growthBy(orders, candidates)) {
      this.growth.set(ceiling, (this.growth.get(ceiling) ?? 0) + amount);
    }
  }

  private growthBy(
    orders: readonly Order[],
    candidates: readonly Candidate[],
  ): { ceiling: Ceiling; amount: number; left: number }[] {
    if (orders.length === 0) return [];
    const { limits } = partsOf(this.fleet.cluster);
    const before = limits.openLedger(() => false);
    const after = limits.openLedger((machine) => candidates.some(({ host }) => host.machine === machine));
    const charges = orders.map(({ planned, menu }) =>
      worstCharge(menu.map((purchase) => limits.chargeOfLaunch(planned.nodePool, purchase))),
    );
    for (const charge of charges) after.spend(charge);
    return [...worstCharge(charges).keys()]
      .map((ceiling) => ({ ceiling, amount: before.left(ceiling) - after.left(ceiling), left: before.left(ceiling) }))
      .filter(({ amount, left }) => Number.isFinite(left) && amount > 0);
  }

  private menuOf(planned: PlannedNode): Purchase[] {
    return this.fleet.purchases.admittedBy({ claim: claimFor(this.pools.get(planned.nodePool)!, planned, '') });
  }
}

function isAsPlanned({ type, offering }: Purchase, planned: PlannedNode): boolean {
  return (
    type.name === planned.instanceType &&
    offering.capacityType === planned.capacityType &&
    offering.hourlyPrice === planned.hourlyPrice &&
    offering.available
  );
}
