// kube-scheduler would scatter waiting pods over new nodes and strand some. It tries a pod's nominated node first, but
// drops the nomination whenever the pod fails again. So a taint keeps a new node shut until nothing else does, and
// goes right after the nominations.
import { isNodeReady, type DaemonSet, type Node } from '../api/kubernetes.js';
import { keyOf } from '../api/metadata.js';
import type { NodeClaim } from '../api/nodeclaim.js';
import { isUnschedulable, type Pod } from '../api/pod.js';
import { hasTaint, isEphemeralTaint, isSameTaint, tolerates, type Taint } from '../api/taint.js';
import { plannedPodsOf } from '../scheduling/bookings.js';

/** Autoscalers, Karpenter too, take any taint with this prefix for one that a starting node will lose. */
export const STEERING_TAINT: Taint = { key: 'readiness.k8s.io/joiner-steering', effect: 'NoSchedule' };

/** Whatever else the node waits for may in turn be waiting for this taint to go. */
export const LONGEST_HOLD_MS = 2 * 60_000;

/** Whether the Node should get the taint as it registers. */
export function needsSteering(
  claim: NodeClaim,
  node: Node,
  { pods, daemonSets }: { pods: readonly Pod[]; daemonSets: readonly DaemonSet[] },
): boolean {
  const planned = new Set(plannedPodsOf(claim));
  const waiting = pods.filter(isUnschedulable).map(keyOf);
  const isContested = waiting.some((key) => planned.has(key)) && waiting.some((key) => !planned.has(key));
  // A DaemonSet that is made to run on a starting node may be what opens it.
  const passing = (node.spec.taints ?? []).filter((taint) => isEphemeralTaint(taint) && taint.effect === 'NoSchedule');
  const gates = [...passing, ...(claim.spec.startupTaints ?? [])];
  const wouldBeKeptOut = ({ spec }: DaemonSet): boolean => {
    const { tolerations } = spec.template.spec;
    return !tolerates(tolerations, STEERING_TAINT) && gates.some((taint) => tolerates(tolerations, taint));
  };
  return isContested && !daemonSets.some(wouldBeKeptOut);
}

/** Whether the steering taint is all that keeps pods off the Node. */
export function isOtherwiseOpen(claim: NodeClaim, node: Node): boolean {
  const shuts = (taint: Taint): boolean => isEphemeralTaint(taint) || hasTaint(claim.spec.startupTaints, taint);
  return isNodeReady(node) && !withoutSteering(node).some(shuts);
}

export function withoutSteering(node: Node): Taint[] {
  return (node.spec.taints ?? []).filter((taint) => !isSameTaint(taint, STEERING_TAINT));
}

/** A pod that already has a nomination is preempting others, or is being steered. */
export function mayNominate(pod: Pod): boolean {
  return isUnschedulable(pod) && !pod.status?.nominatedNodeName;
}
