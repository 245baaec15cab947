import DataLoader from 'dataloader';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import type { Node } from '../../core/api/kubernetes.js';
import type { Pod } from '../../core/api/pod.js';
import { hasTaint } from '../../core/api/taint.js';
import { messageOf } from '../../core/errors.js';
import { reachedAtMs } from '../../core/lifecycle/startup.js';
import {
  isOtherwiseOpen,
  LONGEST_HOLD_MS,
  mayNominate,
  needsSteering,
  STEERING_TAINT,
  withoutSteering,
} from '../../core/lifecycle/steering.js';
import { plannedPodsOf } from '../../core/scheduling/bookings.js';
import { ignoreGone } from '../kube/client.js';
import { KINDS } from '../kube/kinds.js';
import type { Services } from '../services.js';
import type { OpenClaim } from './open-claim.js';

const CONCURRENT_NOMINATIONS = 16;
/** Time for kube-scheduler to drop a nomination, if it is going to, and for the watch to show that. */
const SETTLE_MS = 300;
const LONGEST_ROUND_MS = 10_000;

interface Opening {
  node: Node;
  pods: string[];
}

export function shouldSteer({ claim, services: { cache, settings } }: OpenClaim, node: Node): boolean {
  return (
    settings.steerPods && needsSteering(claim, node, { pods: cache.pods.list(), daemonSets: cache.daemonSets.list() })
  );
}

/** Returns the Node as it then is and, if it keeps the steering taint for now, when to ask again at the latest. */
export async function steerWhenDue(
  { claim, services }: OpenClaim,
  node: Node,
): Promise<{ node: Node; heldUntilMs?: number }> {
  if (!hasTaint(node.spec.taints, STEERING_TAINT)) return { node };
  const { steerPods, initializationTimeout } = services.settings;
  const heldUntilMs = reachedAtMs(claim, 'Registered') + Math.min(LONGEST_HOLD_MS, initializationTimeout / 2);
  if (Date.now() < heldUntilMs && !isOtherwiseOpen(claim, node)) return { node, heldUntilMs };
  return { node: await roundsOf(services).load({ node, pods: steerPods ? plannedPodsOf(claim) : [] }) };
}

const rounds = new WeakMap<Services, DataLoader<Opening, Node>>();

/**
 * Each node that opens makes kube-scheduler try every waiting pod again, which wipes the nominations for the nodes
 * that are still shut. So nodes open together, one round after another.
 */
function roundsOf(services: Services): DataLoader<Opening, Node> {
  let running: Promise<unknown> = Promise.resolve();
  const loader =
    rounds.get(services) ??
    new DataLoader<Opening, Node>((openings) => (running = openTogether(services, openings)), {
      cache: false,
      batchScheduleFn: (start) => void running.then(() => sleep(SETTLE_MS)).then(start),
    });
  rounds.set(services, loader);
  return loader;
}

/** Never rejects. */
async function openTogether(services: Services, openings: readonly Opening[]): Promise<(Node | Error)[]> {
  // Only cost depends on it, so no failure keeps a Node shut.
  await nominate(services, openings).catch((error: unknown) =>
    services.log.warn({ error: messageOf(error) }, 'cannot steer pods to their nodes'),
  );
  const opened = openings.map(({ node }) =>
    services.kube
      .update(KINDS.node, node, (current) => ({ spec: { taints: withoutSteering(current) } }))
      .catch((error: unknown) => error as Error),
  );
  return Promise.all(opened);
}

/** Again and again, until the nominations hold. */
async function nominate({ kube, cache }: Services, openings: readonly Opening[]): Promise<void> {
  const untilMs = Date.now() + LONGEST_ROUND_MS;
  const planned = openings.flatMap(({ node, pods }) =>
    pods.map((key) => ({ key, nominatedNodeName: node.metadata.name })),
  );
  const lacking = (key: string): Pod | undefined => [cache.pods.get(key)].find((pod) => pod && mayNominate(pod));
  while (Date.now() < untilMs && planned.some(({ key }) => lacking(key))) {
    await pLimit(CONCURRENT_NOMINATIONS).map(planned, async ({ key, nominatedNodeName }) => {
      const pod = lacking(key);
      if (!pod || Date.now() >= untilMs) return;
      await kube
        .update(KINDS.pod, pod, (now) => (mayNominate(now) ? { status: { nominatedNodeName } } : undefined), 'status')
        .catch(ignoreGone);
    });
    await sleep(SETTLE_MS);
  }
}
