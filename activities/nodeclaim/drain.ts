import pLimit from 'p-limit';
import { isTrue, met, pending, unmet } from '../../core/api/conditions.js';
import { formatTimestamp } from '../../core/api/duration.js';
import { isNodeReady, type Node } from '../../core/api/kubernetes.js';
import { mentionPod } from '../../core/api/messages.js';
import { annotationOf, hasFinalizer, isDeleting, isOwnedBy, keyOf } from '../../core/api/metadata.js';
import { ANNOTATIONS, FINALIZERS, LABELS, TAINTS } from '../../core/api/names.js';
import type { NodeClaim } from '../../core/api/nodeclaim.js';
import { isWorkload, type Pod } from '../../core/api/pod.js';
import { RECORDS } from '../../core/api/records.js';
import { withTaint } from '../../core/api/taint.js';
import { messageOf } from '../../core/errors.js';
import { done, earliest, waiting, type Step } from '../../core/step.js';
import { claimDeadline, settling } from '../../core/termination/deadline.js';
import {
  awaitedVolumes,
  budgetBlocker,
  DEADLINE_ALLOWANCE_MS,
  drainSettlesAtMs,
  planDrain,
  STUCK_AFTER_MS,
  type DrainPlan,
} from '../../core/termination/drain.js';
import { describeProgress, forceCommand, progressOf } from '../../core/termination/progress.js';
import { budgetsOf, protectionOf } from '../../core/termination/protection.js';
import { count, someOf } from '../../core/wording.js';
import { recordLost, removeOnRecord } from '../history/evictions.js';
import { ignoreGone, type KubeClient } from '../kube/client.js';
import { hasStatus, isBudgetRefusal, isRefusal } from '../kube/connection.js';
import { KINDS } from '../kube/kinds.js';
import type { Services } from '../services.js';
import type { ClaimContext } from './context.js';
import { settleDeadline } from './deadline.js';
import { removePod } from './remove-pod.js';
import { hasInstanceEnded } from './terminate.js';

/** Watches wake a blocked drain. The timer is for what they cannot see, such as an admission webhook. */
const RECHECK_UP_TO_MS = 5 * 60_000;
const CONCURRENT_EVICTIONS = 8;
/** A spot instance is given two minutes' notice. */
const DUE_WITHIN_MS = 3 * 60_000;

/**
 * Taints the Node and records the deadline of a queued drain: pods from other drains must not land there, and the
 * deadline must stand.
 */
export async function prepareDrain({ kube, cache }: Services, claim: NodeClaim): Promise<void> {
  const node = cache.nodeOf(claim);
  await kube
    .update(KINDS.nodeClaim, claim, (current) => ({
      metadata: { annotations: settling(current, claimDeadline(current, node, cache.crd('nodeClaim')).atMs) },
    }))
    .catch(ignoreGone);
  if (node) await taintNode(kube, node);
}

/** Keeps new pods off the Node of a deleted claim, ahead of its drain. */
export async function taintNode(kube: KubeClient, node: Node): Promise<void> {
  await kube.update(KINDS.node, node, (current) => ({ spec: tainted(current) })).catch(ignoreGone);
}

function tainted({ spec }: Node): Pick<Node['spec'], 'taints'> {
  return { taints: withTaint(spec.taints, TAINTS.disrupted) };
}

/** One round of the drain. Done when no pod is left to wait for, or the deadline has passed. */
export async function drainNode(context: ClaimContext): Promise<Step<'withoutVolumes' | undefined>> {
  context.assertEnding();
  await noteCause(context);
  const node = await context.readNode();
  const deadlineMs = await settleDeadline(context, node);
  if (!node || isTrue(context.claim, 'Drained')) return done();
  const refusal = await closeNode(context, node);
  if (!isNodeReady(node) && (await hasInstanceEnded(context))) {
    await recordLost(context, context.services.cache.pods.lookUp(node.metadata.name).filter(isWorkload));
    return done();
  }

  const nowMs = Date.now();
  const isDue = (deadlineMs ?? Infinity) <= nowMs + DUE_WITHIN_MS;
  const pods = await context.services.kube.podsOn(node.metadata.name, isDue ? 'dueDrains' : 'drains');
  // The list may have waited its turn, and the pods' grace counts from now.
  const plan = planDrain(pods, deadlineMs, Date.now());
  // Evicted pods would come straight back to a Node that is still open.
  const blockers = refusal
    ? [refusal, ...(await carryOut(context, { ...plan, evictions: [] }, deadlineMs))]
    : [...plan.blockers, ...(await carryOut(context, plan, deadlineMs))];
  const settledAtMs = drainSettlesAtMs(context.claim, deadlineMs, nowMs);
  const isEmpty = plan.awaited.length === 0;
  if ((isEmpty && nowMs >= settledAtMs) || nowMs >= (deadlineMs ?? Infinity) + DEADLINE_ALLOWANCE_MS) {
    await recordLost(context, pods.filter(isWorkload));
    const hasVolumes = volumesOn(context.services, node).length > 0;
    await context.setStatus({ Drained: met(), VolumesDetached: hasVolumes ? undefined : met() });
    return done(hasVolumes ? undefined : 'withoutVolumes');
  }

  const progress = progressOf(1, blockers, deadlineMs, forceCommand('nodeclaim', context.claim.metadata.name));
  const awaited = isEmpty ? 'any pod that is still being bound' : `${count(plan.awaited.length, 'pod')} to go`;
  const reason = describeProgress(`Waiting for ${awaited}`, progress);
  await context.setStatus({ Drained: pending('Draining', reason) });
  if (blockers.length > 0) {
    context.warn('FailedDraining', reason);
    context.services.events.warning(KINDS.node, node, 'FailedDraining', reason);
  }
  if (isEmpty) return waiting(reason, { progress, untilMs: settledAtMs });
  // No watch tells when the instance of a Node that is not Ready has ended.
  if (blockers.length > 0 || !isNodeReady(node))
    return waiting(reason, { progress, untilMs: plan.untilMs, pollUpToMs: RECHECK_UP_TO_MS });
  // The plan was made before these pods were deleted, so it cannot say when they count as stuck.
  const hasRemoved = plan.evictions.length + plan.deletions.length > 0;
  return waiting(reason, {
    progress,
    untilMs: earliest(plan.untilMs, nowMs + (hasRemoved ? STUCK_AFTER_MS : RECHECK_UP_TO_MS)),
  });
}

/**
 * Waits for a drained node's volumes to detach. A volume that goes down with its instance takes minutes longer to
 * attach elsewhere.
 */
export async function detachVolumes(context: ClaimContext): Promise<Step> {
  const { claim, services } = context;
  if (!isTrue(claim, 'Drained') || isTrue(claim, 'VolumesDetached') || isTrue(claim, 'InstanceTerminating'))
    return done();
  const node = await context.readNode();
  if (!node) return done();
  const deadlineMs = await settleDeadline(context, node);
  const volumes = volumesOn(services, node);
  if (volumes.length === 0) {
    await context.setStatus({ VolumesDetached: met() });
    return done();
  }
  if (Date.now() >= (deadlineMs ?? Infinity) || (!isNodeReady(node) && (await hasInstanceEnded(context)))) {
    await context.setStatus({
      VolumesDetached: unmet('TerminationGracePeriodElapsed', `still attached: ${someOf(volumes, 5)}`),
    });
    return done();
  }
  const blockers = volumes.map((volume) => `PersistentVolume ${volume} is still attached`);
  const progress = progressOf(1, blockers, deadlineMs, forceCommand('nodeclaim', context.claim.metadata.name));
  const reason = describeProgress(`Waiting for ${count(volumes.length, 'volume')} to detach`, progress);
  await context.setStatus({ VolumesDetached: pending('AwaitingVolumeDetachment', reason) });
  services.events.normal(KINDS.node, node, 'AwaitingVolumeDetachment', reason);
  return waiting(reason, { progress, untilMs: deadlineMs, pollUpToMs: RECHECK_UP_TO_MS });
}

function volumesOn({ cache }: Services, { metadata: { name } }: Node): string[] {
  const findClaim = cache.pvcs.get.bind(cache.pvcs);
  return awaitedVolumes(cache.volumeAttachments.lookUp(name), cache.pods.lookUp(name), findClaim, Date.now());
}

/** A claim that Joiner did not delete has no cause yet. */
async function noteCause(context: ClaimContext): Promise<void> {
  const { cache } = context.services;
  if (annotationOf(context.claim, RECORDS.terminationCause)) return;
  const pool = cache.pools.list().find((candidate) => isOwnedBy(context.claim, candidate));
  const [cause, detail] = isDeleting(pool)
    ? ['NodePoolDeleted', `NodePool ${pool?.metadata.name} was deleted`]
    : ['Deleted', isDeleting(cache.crd('nodeClaim')) ? 'the NodeClaim CRD was deleted' : 'the NodeClaim was deleted'];
  await context.annotate({ [RECORDS.terminationCause]: cause, [RECORDS.terminationDetail]: detail });
}

/** Keeps new pods and load balancers away, and shows the Node as terminating. Returns Kubernetes' refusal, if any. */
async function closeNode({ services: { kube } }: ClaimContext, node: Node): Promise<string | undefined> {
  try {
    const closed = await kube.update(KINDS.node, node, (current) => ({
      metadata: { labels: { [LABELS.excludeFromLoadBalancers]: 'karpenter' } },
      spec: tainted(current),
    }));
    // Without the finalizer the Node would vanish at once, and take its pods with it.
    if (!isDeleting(closed) && hasFinalizer(closed, FINALIZERS.termination)) await kube.delete(KINDS.node, closed);
    return undefined;
  } catch (error) {
    if (!isRefusal(error)) throw error;
    return `Kubernetes refuses to taint or delete the Node: ${error.message}`;
  }
}

/** Returns what blocks each pod that could not be removed. */
function carryOut(context: ClaimContext, plan: DrainPlan, deadlineMs: number | undefined): Promise<string[]> {
  const limit = pLimit(CONCURRENT_EVICTIONS);
  const deletions = plan.deletions.map((deletion) => ({
    pod: deletion.pod,
    isForced: true,
    carryOut: () => limit(() => deleteByDeadline(context, deletion, deadlineMs ?? 0)),
  }));
  const evictions = plan.evictions.map((pod) => ({ pod, carryOut: () => limit(() => evict(context, pod)) }));
  return removeOnRecord(context, [...deletions, ...evictions]);
}

async function deleteByDeadline(
  context: ClaimContext,
  { pod, gracePeriodSeconds }: DrainPlan['deletions'][number],
  deadlineMs: number,
): Promise<string | undefined> {
  const { kube, events } = context.services;
  const deadline = formatTimestamp(deadlineMs);
  const why = `its node must be gone by ${deadline}`;
  try {
    const how = await removePod(kube, pod, gracePeriodSeconds, why);
    events.normal(KINDS.pod, pod, 'Disrupted', `${how} with ${gracePeriodSeconds}s of grace, as ${why}`);
    context.warn('TerminationGracePeriodExpiring', `Pods are deleted to meet the deadline ${deadline}`);
    return undefined;
  } catch (error) {
    return `${mentionPod(keyOf(pod))} cannot be deleted: ${messageOf(error)}`;
  }
}

async function evict(
  { claim, services: { kube, cache, events } }: ClaimContext,
  pod: Pod,
): Promise<string | undefined> {
  const protection = protectionOf(pod, Date.now());
  if (protection.kind === 'invalid') {
    const message = `${ANNOTATIONS.doNotDisrupt} is "${protection.value}", neither "true" nor a duration, and is ignored`;
    events.warning(KINDS.pod, pod, 'InvalidDoNotDisruptAnnotation', message);
  }
  try {
    await kube.evict(pod);
    events.normal(KINDS.pod, pod, 'Evicted', `Evicted pod: ${annotationOf(claim, RECORDS.terminationCause)}`);
    return undefined;
  } catch (error) {
    const covering = budgetsOf(pod, cache.pdbs.list());
    const isByBudget = covering.length > 1 ? hasStatus(error, 500) : covering.length > 0 && isBudgetRefusal(error);
    return isByBudget
      ? budgetBlocker(pod, covering)
      : `${mentionPod(keyOf(pod))} cannot be evicted: ${messageOf(error)}`;
  }
}
