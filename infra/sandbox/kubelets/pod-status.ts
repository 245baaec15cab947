import { conditionOf, type Condition, type Pod } from '../kube-types.js';

function changedConditions(pod: Pod, wanted: Record<string, boolean>): Condition[] {
  return Object.entries(wanted)
    .map(([type, holds]) => ({ type, status: holds ? 'True' : 'False', lastTransitionTime: new Date().toISOString() }))
    .filter(({ type, status }) => conditionOf(pod, type)?.status !== status);
}

/** From 198.18.0.0/15, which is set aside for tests and routed nowhere. EndpointSlices refuse loopback. */
function addressOf({ metadata: { uid } }: Pod): string {
  const [a = 0, b = 0, c = 0] = Buffer.from(uid.slice(0, 6), 'hex');
  return `198.${18 + (a % 2)}.${b}.${c}`;
}

/** The patch that shows a pod running, or undefined if it shows that already. */
export function runningStatus(pod: Pod, containersReady: boolean): object | undefined {
  const gates = pod.spec?.readinessGates ?? [];
  const conditions = changedConditions(pod, {
    PodScheduled: true,
    PodReadyToStartContainers: true,
    Initialized: true,
    ContainersReady: containersReady,
    Ready: containersReady && gates.every(({ conditionType }) => conditionOf(pod, conditionType)?.status === 'True'),
  });
  if (conditions.length === 0 && pod.status?.phase === 'Running') return undefined;

  const startedAt = pod.status?.startTime ?? new Date().toISOString();
  const running = { ready: containersReady, started: true, state: { running: { startedAt } } };
  const completed = { ready: true, started: false, state: { terminated: { exitCode: 0, reason: 'Completed' } } };
  const named = ({ name, image }: { name: string; image?: string }): object => ({ name, image, restartCount: 0 });
  return {
    phase: 'Running',
    startTime: startedAt,
    podIP: addressOf(pod),
    conditions,
    containerStatuses: pod.spec?.containers.map((container) => ({ ...named(container), ...running })),
    initContainerStatuses: pod.spec?.initContainers?.map((container) => ({
      ...named(container),
      ...(container.restartPolicy === 'Always' ? running : completed),
    })),
  };
}

/** The patch for a pod whose containers were stopped by its deletion. */
export function stoppedStatus(pod: Pod): object {
  const state = { terminated: { exitCode: 143, reason: 'Error', finishedAt: new Date().toISOString() } };
  return {
    phase: 'Failed',
    conditions: changedConditions(pod, { ContainersReady: false, Ready: false }),
    containerStatuses: pod.status?.containerStatuses?.map((one) => ({ ...one, ready: false, started: false, state })),
  };
}

/** The patch that the node lifecycle controller makes to a pod whose node has fallen silent. */
export function unreachableStatus(pod: Pod): object | undefined {
  if (conditionOf(pod, 'Ready')?.status !== 'True') return undefined;
  return { conditions: changedConditions(pod, { Ready: false }) };
}
