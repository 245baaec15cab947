import type { Resources } from '../api/quantity.js';
import { worstCharge, type Charge, type Ledger } from './ledger.js';
import { Variety } from './min-values.js';
import type { Offer, Template } from './offers.js';
import type { LaunchFilter } from './pod-needs.js';
import { hasRoom } from './room.js';

/** What the pods planned for a new node ask of it, all together. */
export class Cargo {
  constructor(
    readonly requests: Resources = {},
    readonly filters = new Map<string, LaunchFilter>(),
    /** The labels that topology counts rely on. */
    readonly pins = new Map<string, string | undefined>(),
  ) {}

  copy(): Cargo {
    return new Cargo({ ...this.requests }, new Map(this.filters), new Map(this.pins));
  }

  add(requests: Resources, filter: LaunchFilter, count = 1): this {
    for (const name in requests) this.requests[name] = (this.requests[name] ?? 0) + requests[name]! * count;
    this.filters.set(filter.id, filter);
    return this;
  }

  /** Holds these labels to the values that they have on `offer`. */
  pin(keys: Iterable<string>, offer: Offer): this {
    for (const key of keys) this.pins.set(key, offer.label(key));
    return this;
  }

  suits(offer: Offer): boolean {
    if (!hasRoom(offer.room, this.requests)) return false;
    for (const [key, value] of this.pins) if (offer.label(key) !== value) return false;
    for (const filter of this.filters.values()) if (!offer.template.offersFor(filter).has(offer)) return false;
    return true;
  }
}

/** What to buy for a cargo. */
export interface Choice {
  offer: Offer;
  /** Covers the offer and the fewest alternatives that `minValues` needs. */
  charge: Charge;
  meetsMinValues: boolean;
}

/** The cheapest offer that suits the cargo and that the limits allow, once `replaced` is given back. */
export function chooseOffer(template: Template, cargo: Cargo, ledger: Ledger, replaced?: Charge): Choice | undefined {
  const variety = new Variety(template);
  const needed: Offer[] = [];
  for (const offer of template.offers) {
    if (!offer.offering.available || !cargo.suits(offer) || ledger.blocker(offer.charge, replaced)) continue;
    if (needed.length > 0 && offer.offering.reservation) continue;
    if (variety.add(offer) || needed.length === 0) needed.push(offer);
    if (!variety.shortfall()) break;
  }
  const [offer] = needed;
  const charge = worstCharge(needed.map(({ charge }) => charge));
  return offer && { offer, charge, meetsMinValues: !variety.shortfall() };
}
