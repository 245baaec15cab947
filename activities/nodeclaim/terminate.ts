import { isTrue, met, pending } from '../../core/api/conditions.js';
import { formatTimestamp, parseTimestamp } from '../../core/api/duration.js';
import { isDeleting } from '../../core/api/metadata.js';
import { FINALIZERS } from '../../core/api/names.js';
import { instanceIdOf } from '../../core/ec2/provider-id.js';
import { messageOf } from '../../core/errors.js';
import { withTermination } from '../../core/history/timeline.js';
import { awaitsFleet } from '../../core/nodeclaim/fleet.js';
import { reachedAtMs } from '../../core/nodeclaim/startup.js';
import { done, waiting, type Step, type Timeline } from '../../core/step.js';
import { archiveClaim } from '../history/archive-claim.js';
import { isRefusal } from '../kube/connection.js';
import { KINDS } from '../kube/kinds.js';
import type { Services } from '../services.js';
import type { ClaimContext } from './context.js';
import { adoptLostInstance, inDoubtSinceMs, waitingForFleet } from './launch.js';

const ASK_EC2_UP_TO_MS = 10_000;

/**
 * Terminates a NodeClaim's instance. Done only when every launch request is accounted for, and its instance has ended.
 */
export async function terminateInstance(context: ClaimContext): Promise<Step> {
  context.assertEnding();
  if (awaitsFleet(context.claim)) return waitingForFleet(context.claim);
  try {
    if (!context.claim.status?.providerID && !(await adoptLostInstance(context))) {
      const sentAtMs = inDoubtSinceMs(context.claim);
      return sentAtMs === undefined ? done() : await outwaitReadLag(context, sentAtMs);
    }
    const instanceId = instanceIdOf(context.claim.status?.providerID);
    const state = instanceId ? await context.services.cloud.terminateInstance(instanceId) : 'terminated';
    if (state === 'shutting-down') {
      await context.setStatus({ InstanceTerminating: met() });
      return waiting(`${instanceId} is shutting down`, { pollUpToMs: ASK_EC2_UP_TO_MS });
    }
    const step =
      state === 'terminated' ? done() : await outwaitReadLag(context, reachedAtMs(context.claim, 'Launched'));
    if (step.kind === 'done') context.terminatedAtMs = await endedAtMs(context, instanceId);
    return step;
  } catch (error) {
    const reason = `Cannot terminate the instance: ${messageOf(error)}. Mend that, or terminate it yourself`;
    await context.setStatus({ InstanceTerminating: pending('TerminationFailed', reason) });
    context.warn('TerminationFailed', reason);
    return waiting(reason, { pollUpToMs: ASK_EC2_UP_TO_MS });
  }
}

/** When the instance began to shut down, which ends its bill. Joiner may have been away since. */
async function endedAtMs({ claim, services }: ClaimContext, instanceId: string | undefined): Promise<number> {
  if (isTrue(claim, 'InstanceTerminating')) return reachedAtMs(claim, 'InstanceTerminating');
  const instance = instanceId ? await services.cloud.describeInstance(instanceId).catch(() => undefined) : undefined;
  return instance?.endedAtMs ?? Date.now();
}

/**
 * A crash can lose a workflow task that had gone from any step of a drain to the claim's release. EC2 still shows that
 * its instance has ended.
 */
export async function withLostEnding<Result>(
  { cloud }: Services,
  step: Step<Result>,
  known: Timeline | undefined,
): Promise<Step<Result>> {
  if (step.kind !== 'gone' || !known?.instanceId) return step;
  const instance = await cloud.describeInstance(known.instanceId).catch(() => undefined);
  if (instance?.state !== 'terminated') return step;
  return { ...step, story: withTermination(known, instance.endedAtMs ?? Date.now()) };
}

/** Archives the claim's timeline, lets the Node go, and then the claim. Only `known` says when the instance ended. */
export async function releaseNodeClaim(context: ClaimContext, known?: Timeline): Promise<Step> {
  context.assertEnding();
  context.terminatedAtMs = parseTimestamp(known?.events.find(({ event }) => event === 'Terminated')?.time);
  await archiveClaim(context);
  const { kube, events } = context.services;
  const node = await context.readNode();
  try {
    if (node && !isDeleting(node)) await kube.delete(KINDS.node, node);
    if (node) await kube.removeFinalizer(KINDS.node, node, FINALIZERS.termination);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    // The instance has ended, so nothing depends on it, and garbage collection tries again.
    context.warn('NodeLeft', `Kubernetes refuses to remove the Node: ${error.message}`);
  }
  await kube.removeFinalizer(KINDS.nodeClaim, context.claim, FINALIZERS.termination);
  events.normal(KINDS.nodeClaim, context.claim, 'Finalized', `Finalized ${FINALIZERS.termination}`);
  context.logDecision('released a NodeClaim', {
    node: node?.metadata.name,
    providerID: context.claim.status?.providerID,
  });
  return done();
}

/** False also when EC2 cannot be asked, or may merely not show the instance yet. */
export async function hasInstanceEnded({ claim, services: { cloud, settings } }: ClaimContext): Promise<boolean> {
  const instanceId = instanceIdOf(claim.status?.providerID);
  if (!instanceId) return false;
  return cloud.describeInstance(instanceId).then(
    (instance) =>
      instance ? instance.state === 'terminated' : Date.now() >= reachedAtMs(claim, 'Launched') + settings.ec2ReadLag,
    () => false,
  );
}

/** EC2's reads lag its writes. Believing "not found" too early would leave an instance billing with no owner. */
async function outwaitReadLag(context: ClaimContext, launchedAtMs: number): Promise<Step> {
  const untilMs = launchedAtMs + context.services.settings.ec2ReadLag;
  if (Date.now() >= untilMs || isTrue(context.claim, 'InstanceTerminating')) return done();
  const reason = `EC2 does not show the instance, which it may yet do until ${formatTimestamp(untilMs)}`;
  await context.setStatus({ InstanceTerminating: pending('AwaitingInstance', reason) });
  return waiting(reason, { untilMs, pollUpToMs: ASK_EC2_UP_TO_MS });
}
