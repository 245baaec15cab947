import pLimit from 'p-limit';
import { keyOf, labelOf, type ObjectRef } from '../../core/api/metadata.js';
import { LABELS } from '../../core/api/names.js';
import type { Pod } from '../../core/api/pod.js';
import { budgetsOf } from '../../core/termination/protection.js';
import {
  controllerOf,
  isObjectName,
  lonePods,
  wantsSurge,
  workloadSchema,
  type Workload,
} from '../../core/termination/surge.js';
import { ExpiringCache } from '../expiring-cache.js';
import { ignoreGone } from '../kube/client.js';
import { isRefusal } from '../kube/connection.js';
import { defineKind, type Kind } from '../kube/kinds.js';
import type { Services } from '../services.js';
import { CONCURRENT_CALLS } from './context.js';

type Access = Pick<Services, 'kube' | 'cache'>;

// Few of either are ever needed, so they are read one by one and not watched.
const REPLICA_SET = defineKind('apps/v1', 'ReplicaSet', 'replicasets', workloadSchema);
const DEPLOYMENT = defineKind('apps/v1', 'Deployment', 'deployments', workloadSchema);

/** By the pod's UID. It spares each plan of a busy cluster the same calls. */
const recentDeployments = new ExpiringCache<{ deployment?: Workload }>({ max: 10_000, ttl: 30_000 });

/** An owner in a pod's namespace. Undefined if it is gone, or no object can have its name. */
async function readOwner(
  { kube }: Access,
  kind: Kind<Workload>,
  pod: Pod,
  ref: ObjectRef,
): Promise<Workload | undefined> {
  return isObjectName(ref.name) ? kube.read(kind, ref, pod.metadata.namespace).catch(ignoreGone) : undefined;
}

export function readReplicaSet(access: Access, pod: Pod, ref: ObjectRef): Promise<Workload | undefined> {
  return readOwner(access, REPLICA_SET, pod, ref);
}

async function readDeployment(access: Access, pod: Pod): Promise<Workload | undefined> {
  const replicaSet = controllerOf(pod);
  const owner = controllerOf(replicaSet && (await readReplicaSet(access, pod, replicaSet)));
  if (owner?.kind !== DEPLOYMENT.kind) return undefined;
  return readOwner(access, DEPLOYMENT, pod, owner);
}

async function recallDeployment(access: Access, pod: Pod): Promise<Workload | undefined> {
  const uid = pod.metadata.uid ?? '';
  const known = recentDeployments.get(uid);
  if (known) return known.deployment;
  try {
    const deployment = await readDeployment(access, pod);
    recentDeployments.set(uid, { deployment });
    return deployment;
  } catch (error) {
    // The pod's budget then keeps its node, and all other nodes are planned as ever.
    if (isRefusal(error)) recentDeployments.set(uid, {});
    return undefined;
  }
}

/** Those of the pods that must have a successor before they go, and are not released yet. */
export async function surgingPods(access: Access, pods: readonly Pod[], find = readDeployment): Promise<Pod[]> {
  const { cache } = access;
  const lone = lonePods(pods, cache.pods.list(), Date.now());
  const wishes = await pLimit(CONCURRENT_CALLS).map(lone, async (pod) => {
    const pool = cache.pools.get(labelOf(cache.nodes.get(pod.spec.nodeName), LABELS.nodePool));
    return wantsSurge(pod, await find(access, pod), pool);
  });
  return lone.filter((_, index) => wishes[index]);
}

/** The pods whose PodDisruptionBudget allows no eviction now, and will once their successor is Ready. */
export async function podsFreedBySurge(access: Access, pods: readonly Pod[]): Promise<string[]> {
  const { cache } = access;
  const spent = cache.pdbs.list().filter(({ status }) => !status?.disruptionsAllowed);
  if (spent.length === 0) return [];
  const blocked = lonePods(pods, cache.pods.list(), Date.now()).filter(
    (pod) => cache.claimOf(cache.nodes.get(pod.spec.nodeName)) && budgetsOf(pod, spent).length > 0,
  );
  return (await surgingPods(access, blocked, recallDeployment)).map(keyOf);
}
