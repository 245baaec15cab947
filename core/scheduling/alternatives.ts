import { keyOf } from '../api/metadata.js';
import { LABELS } from '../api/names.js';
import { sumResources, type Resources } from '../api/quantity.js';
import type { NodeRequirement } from '../api/requirement.js';
import { least } from './collections.js';
import type { Layout } from './layout.js';
import { worstCharge, type Charge, type Ledger } from './ledger.js';
import { Variety, varietyOf } from './min-values.js';
import type { NewNode } from './new-node.js';
import type { Offer } from './offers.js';
import type { PlannedNode } from './plan.js';
import { intersectAll, oneOf, toNodeRequirements, type Requirement } from './requirements.js';
import { keysOf } from './site.js';
import { isAttachmentResource } from './volumes.js';
import { isWellKnownLabel } from './well-known-labels.js';

/** As many as a launch sends to EC2. */
const MAX_TYPES = 60;

/** A claim admits every combination of its types, zones and capacity types, so each of those must be valid. */
interface Menu {
  zones: Set<string>;
  capacityTypes: Set<string>;
  types: Set<string>;
  offers: Offer[];
}

/** Turns the new nodes into claims to be: each with its zone settled, and with alternatives that hold the same pods. */
export function describeNodes({ nodes, context }: Layout): PlannedNode[] {
  const { ledger, hosts } = context;
  const nodesByZone = new Map<string | undefined, number>();
  const countIn = (zone: string | undefined): unknown => nodesByZone.set(zone, (nodesByZone.get(zone) ?? 0) + 1);
  for (const host of hosts) countIn(host.label(LABELS.zone));
  for (const { cargo } of nodes) countIn(cargo.pins.get(LABELS.zone));
  const crowd = ({ offering }: Offer): number => nodesByZone.get(offering.zone) ?? 0;

  return [...nodes].map((node, index) => {
    const isValid = validityFor(node, ledger, nodes.size - index);
    const chosen = node.choice.offer;
    const equals = chosen.siblings.filter(
      (offer) =>
        offer.price === chosen.price &&
        offer.offering.capacityType === chosen.offering.capacityType &&
        offer.offering.available &&
        isValid(offer),
    );
    const planned = least(equals, (one, other) => crowd(one) - crowd(other)) ?? chosen;
    if (!node.cargo.pins.has(LABELS.zone)) countIn(planned.offering.zone);
    const menu = menuFor(node, planned, isValid);
    ledger.refund(node.choice.charge);
    ledger.spend(worstCharge([node.choice.charge, ...menu.offers.map(({ charge }) => charge)]));
    return describeNode(node, planned, menu);
  });
}

/**
 * A dearer or larger alternative must keep the limits too, even if every node falls back at once. So the nodes share
 * half of what is left under each limit, and the other half stays free for the next plan.
 */
function validityFor(node: NewNode, ledger: Ledger, sharers: number): (offer: Offer) => boolean {
  const paid = node.choice.charge;
  const isCovered = (charge: Charge): boolean => {
    for (const [ceiling, amount] of charge) {
      if (amount > (paid.get(ceiling) ?? 0) + Math.max(0, ledger.left(ceiling)) / (2 * sharers)) return false;
    }
    return true;
  };
  const { reservation } = node.choice.offer.offering;
  return (offer) =>
    (!offer.offering.reservation || offer.offering.reservation.id === reservation?.id) &&
    node.cargo.suits(offer) &&
    isCovered(offer.charge);
}

function menuFor({ template }: NewNode, planned: Offer, isValid: (offer: Offer) => boolean): Menu {
  const firstOfType = new Map([[planned.type.name, planned]]);
  const variety = new Variety(template);
  variety.add(planned);
  for (const offer of template.offers) {
    const isFull = firstOfType.size >= MAX_TYPES;
    if (isFull && !variety.shortfall()) break;
    if (offer.price < planned.price || !offer.offering.available || !isValid(offer)) continue;
    if (!firstOfType.has(offer.type.name) && (variety.add(offer) || !isFull)) firstOfType.set(offer.type.name, offer);
  }
  const listed = [...firstOfType.values()];
  const isSound = (offer: Offer): boolean =>
    isValid(offer) && (offer.price >= planned.price || !offer.offering.available);
  const sound = new Set(listed.flatMap(({ siblings }) => siblings.filter(isSound)));
  const { zone, capacityType, reservation } = planned.offering;

  const menuWithin = (zones: string[], capacityTypes: string[]): Menu => {
    const menu: Menu = { zones: new Set(zones), capacityTypes: new Set(capacityTypes), types: new Set(), offers: [] };
    for (const { type, siblings } of listed) {
      const admitted = siblings.filter(
        ({ offering }) =>
          menu.zones.has(offering.zone) &&
          menu.capacityTypes.has(offering.capacityType) &&
          offering.reservation?.id === reservation?.id,
      );
      if (!admitted.every((offer) => sound.has(offer))) continue;
      menu.types.add(type.name);
      menu.offers.push(...admitted);
    }
    return menu;
  };
  const isGood = ({ types }: Menu): boolean =>
    types.has(planned.type.name) &&
    !varietyOf(
      template,
      listed.filter(({ type }) => types.has(type.name)),
    ).shortfall();

  if (reservation) return menuWithin([zone], [capacityType]);
  const zones = [...sound].map(({ offering }) => offering.zone);
  const widest = menuWithin(
    zones,
    [...sound].map(({ offering }) => offering.capacityType),
  );
  if (isGood(widest)) return widest;
  const narrower = menuWithin(zones, [capacityType]);
  return isGood(narrower) ? narrower : menuWithin([zone], [capacityType]);
}

/** A choice of the launch, such as a partition, is left to it unless a pod or a DaemonSet depends on it. */
function settledLabels({ template, cargo }: NewNode, daemonKeys: string[]): [string, string][] {
  const relevant = [...[...cargo.filters.values()].flatMap(keysOf), ...cargo.pins.keys(), ...daemonKeys];
  return Object.entries(template.chosenLabels).filter(([key]) => !isWellKnownLabel(key) || relevant.includes(key));
}

function claimRequirements(node: NewNode, planned: Offer, menu: Menu): NodeRequirement[] {
  const { template } = node;
  const own = new Map<string, Requirement>([
    [LABELS.instanceType, oneOf(menu.types)],
    [LABELS.zone, oneOf(menu.zones)],
    [LABELS.capacityType, oneOf(menu.capacityTypes)],
  ]);
  for (const [key, value] of settledLabels(node, template.daemonKeys)) own.set(key, oneOf([value]));
  if (planned.offering.reservation) own.set(LABELS.reservationId, oneOf([planned.offering.reservation.id]));
  const merged = new Map(intersectAll(template.requirements, own));
  for (const [key, requirement] of merged) {
    if (requirement.minValues === undefined) continue;
    const listed = template.offers.filter(({ type }) => menu.types.has(type.name));
    const onOffer = new Set(listed.flatMap((offer) => offer.label(key) ?? [])).size;
    const most = requirement.complement ? onOffer : Math.min(onOffer, requirement.values.size);
    merged.set(key, { ...requirement, minValues: Math.min(requirement.minValues, most) || undefined });
  }
  return toNodeRequirements(merged);
}

function withoutAttachments(resources: Resources): Resources {
  return Object.fromEntries(Object.entries(resources).filter(([name]) => !isAttachmentResource(name)));
}

/** The least that any alternative's DaemonSets take, so that the claim's requests rule none of them out. */
function leastOverhead(planned: Offer, { offers }: Menu): Resources {
  const overhead = { ...planned.overhead };
  for (const offer of offers) {
    for (const name in overhead) overhead[name] = Math.min(overhead[name]!, offer.overhead[name] ?? 0);
  }
  return overhead;
}

function describeNode(node: NewNode, planned: Offer, menu: Menu): PlannedNode {
  const requirements = claimRequirements(node, planned, menu);
  const own = withoutAttachments(node.cargo.requests);
  return {
    nodePool: node.template.pool.metadata.name,
    instanceType: planned.type.name,
    zone: planned.offering.zone,
    capacityType: planned.offering.capacityType,
    hourlyPrice: planned.price,
    pods: node.pods.map(keyOf),
    requirements,
    requests: sumResources([own, planned.overhead]),
    leastRequests: sumResources([own, leastOverhead(planned, menu)]),
    allocatable: planned.type.allocatable,
    minValuesRelaxed: requirements.some(
      ({ key, minValues = 0 }) => minValues < (node.template.minValues.get(key) ?? 0),
    ),
  };
}
