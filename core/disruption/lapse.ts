import { isTrue } from '../api/conditions.js';
import { createdAtMs, keyOf, labelOf } from '../api/metadata.js';
import { LABELS, TAINTS } from '../api/names.js';
import { isUnschedulable } from '../api/pod.js';
import { isSameTaint } from '../api/taint.js';
import type { PlanOptions } from '../scheduling/plan.js';
import { isReschedulable, prepare } from '../scheduling/planner.js';
import type { Snapshot } from '../scheduling/snapshot.js';
import { describeStay } from './decision.js';
import { Fleet } from './fleet.js';
import { busyClaims } from './marks.js';
import type { Order } from './order.js';
import { rehearse } from './rehearsal.js';

/** A pod that is older than the decision by this much was pending in the snapshot that it was made from. */
const DECIDING_TAKES_UP_TO_MS = 30_000;
/** Placing the pods again takes an index of the whole cluster, which a fresh decision is spared. */
const FRESH_FOR_MS = 3_000;

/** What has changed around a move's nodes that takes its reason away. `whyCancel` judges what is on them. */
export function whyLapsed(order: Order, snapshot: Snapshot, options: PlanOptions): string | undefined {
  const names = order.candidates.map(({ name }) => name);
  const claims = snapshot.claims.filter(({ metadata }) => names.includes(metadata.name));
  if (order.reason === 'Expired') return undefined;
  if (order.reason === 'Drifted') {
    return claims.every((claim) => isTrue(claim, 'Drifted')) ? undefined : 'the node is no longer drifted';
  }

  for (const claim of claims) {
    const pool = snapshot.pools.find(({ metadata }) => metadata.name === labelOf(claim, LABELS.nodePool));
    const { consolidateAfter, consolidationPolicy } = pool?.spec.disruption ?? {};
    if (consolidateAfter === 'Never') return describeStay({ kind: 'policyNever' }).message;
    if (consolidationPolicy === 'WhenEmpty' && order.reason !== 'Empty') {
      return describeStay({ kind: 'policyWhenEmpty' }).message;
    }
  }
  const pod = waitingPodFor(names, snapshot, options, order.decidedAtMs);
  if (pod) return describeStay({ kind: 'wantedByPod', pod }).message;
  const isFresh = snapshot.nowMs < order.decidedAtMs + FRESH_FOR_MS;
  // The first look comes before the replacements, which are the room, have been ordered.
  const isUnlaunched = order.replacements.some((name) => !snapshot.claims.some((one) => one.metadata.name === name));
  return order.reason === 'Empty' || isFresh || isUnlaunched ? undefined : whyStranded(order, snapshot, options);
}

/** A pod that has been waiting only since about `sinceMs`, and fits one of these nodes if no disruption closes it. */
export function waitingPodFor(
  claimNames: string[],
  snapshot: Snapshot,
  options: PlanOptions,
  sinceMs: number,
): string | undefined {
  const waiting = snapshot.pods.filter(
    (pod) => isUnschedulable(pod) && createdAtMs(pod) >= sinceMs - DECIDING_TAKES_UP_TO_MS,
  );
  if (waiting.length === 0) return undefined;
  const claims = snapshot.claims
    .filter(({ metadata }) => claimNames.includes(metadata.name))
    .map(({ status, ...claim }) => ({
      ...claim,
      status: { ...status, conditions: status?.conditions?.filter(({ type }) => type !== 'DisruptionReason') },
    }));
  const nodes = snapshot.nodes
    .filter(({ spec }) => claims.some(({ status }) => status.providerID === spec.providerID))
    .map(({ spec, ...node }) => ({
      ...node,
      spec: { ...spec, taints: spec.taints?.filter((taint) => !isSameTaint(taint, TAINTS.disrupted)) },
    }));
  const residents = snapshot.pods.filter(({ spec }) => nodes.some(({ metadata }) => metadata.name === spec.nodeName));
  const reopened = { ...snapshot, pools: [], claims, nodes, pods: [...residents, ...waiting] };
  return prepare(reopened, options).simulate({ pods: waiting, maxNewNodes: 0 }).placements[0]?.pod;
}

/** First fit is quick and mostly finds the room. Where it does not, the model that made the decision is asked. */
function whyStranded(order: Order, snapshot: Snapshot, options: PlanOptions): string | undefined {
  const claimNames = order.candidates.map(({ name }) => name);
  const claims = snapshot.claims.filter(({ metadata }) => claimNames.includes(metadata.name));
  const nodeNames = new Set(claims.flatMap(({ status }) => status?.nodeName ?? []));
  const pods = snapshot.pods.filter((pod) => nodeNames.has(pod.spec.nodeName ?? '') && isReschedulable(pod));
  const { placements } = prepare(snapshot, options).simulate({ pods, without: claimNames, maxNewNodes: 0 });
  const stranded = pods.map(keyOf).find((key) => !placements.some(({ pod }) => pod === key));
  if (stranded === undefined || doAllLand(order, snapshot, options)) return undefined;
  return `the room that pod ${stranded} was to move to is gone`;
}

function doAllLand({ candidates, replacements }: Order, snapshot: Snapshot, options: PlanOptions): boolean {
  const claimNames = new Set(candidates.map(({ name }) => name));
  const busy = [...claimNames, ...busyClaims(snapshot.claims).filter((name) => !replacements.includes(name))];
  const { scheduler, members } = new Fleet({ snapshot, options, busy });
  const leaving = members.filter(({ host }) => host.isNamedIn(claimNames));
  for (const { berth, movers } of leaving) scheduler.evict(berth, movers);
  const movers = leaving.flatMap((member) => member.movers);
  return rehearse(scheduler, movers, []).length === 0;
}
