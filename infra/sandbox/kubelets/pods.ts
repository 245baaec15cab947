import { tolerate, type KubeApi } from '../kube-api.js';
import type { Pod } from '../kube-types.js';
import { Agenda } from './agenda.js';
import type { KubeletMode } from './kubelet.js';
import { runningStatus, stoppedStatus, unreachableStatus } from './pod-status.js';
import { POD_STOP_MS } from './timing.js';
import { Mirror } from './watch.js';

const START_SECONDS = 'sandbox.joiner.sh/start-seconds';
const IGNORE_SIGTERM = 'sandbox.joiner.sh/ignore-sigterm';
const STAGE = 'kwok.x-k8s.io/stage';

const pathOf = ({ metadata }: Pod): string => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
const hasEnded = ({ status }: Pod): boolean => status?.phase === 'Succeeded' || status?.phase === 'Failed';

/** Starts and stops the pods of all simulated nodes. */
export class Pods {
  private readonly mirror: Mirror<Pod>;
  private readonly agenda = new Agenda((uid) => this.reconcile(uid));
  private readonly uidsByNode = new Map<string, Set<string>>();
  /** Kubernetes keeps times to the second only. */
  private readonly times = new Map<string, { startedMs?: number; signalledMs?: number }>();

  /** `modeOf` gives undefined for a node that is not simulated. */
  constructor(
    private readonly kube: KubeApi,
    private readonly modeOf: (nodeName: string) => KubeletMode | undefined,
  ) {
    const bound = { path: '/api/v1/pods', fieldSelector: 'spec.nodeName!=' };
    this.mirror = new Mirror(kube, bound, (pod, deleted) => this.onChange(pod, deleted));
  }

  start(): Promise<void> {
    return this.mirror.start();
  }

  wakeAllOn(nodeName: string): void {
    for (const uid of this.uidsByNode.get(nodeName) ?? []) this.agenda.wake(uid);
  }

  private onChange({ metadata: { uid }, spec }: Pod, deleted: boolean): void {
    const nodeName = spec?.nodeName ?? '';
    const uids = this.uidsByNode.get(nodeName) ?? new Set();
    this.uidsByNode.set(nodeName, uids.add(uid));
    if (deleted) {
      uids.delete(uid);
      this.times.delete(uid);
      if (uids.size === 0) this.uidsByNode.delete(nodeName);
    }
    this.agenda.wake(uid);
  }

  private timesOf({ metadata: { uid } }: Pod): { startedMs?: number; signalledMs?: number } {
    const times = this.times.get(uid) ?? {};
    this.times.set(uid, times);
    return times;
  }

  private async reconcile(uid: string): Promise<number | undefined> {
    const pod = this.mirror.objects.get(uid);
    const mode = this.modeOf(pod?.spec?.nodeName ?? '');
    if (!pod || !mode) return undefined;
    if (mode === 'silent') return this.patchStatus(pod, unreachableStatus(pod));
    if (pod.metadata.deletionTimestamp) return this.stop(pod, Date.parse(pod.metadata.deletionTimestamp));
    return mode === 'working' && !hasEnded(pod) ? this.run(pod) : undefined;
  }

  private async run(pod: Pod): Promise<number | undefined> {
    const nowMs = Date.now();
    const startedMs = (this.timesOf(pod).startedMs ??= pod.status?.startTime
      ? Date.parse(pod.status.startTime)
      : nowMs);
    const readyMs = startedMs + 1000 * (Number(pod.metadata.annotations?.[START_SECONDS]) || 0);
    await this.patchStatus(pod, runningStatus(pod, nowMs >= readyMs && pod.metadata.labels?.[STAGE] !== 'unhealthy'));
    return nowMs < readyMs ? readyMs : undefined;
  }

  private async stop(pod: Pod, deadlineMs: number): Promise<number | undefined> {
    const { uid, annotations, finalizers = [], deletionGracePeriodSeconds = 0 } = pod.metadata;
    const signalledMs = (this.timesOf(pod).signalledMs ??= Date.now());
    const lingers = annotations?.[IGNORE_SIGTERM] === 'true' && pod.status?.phase === 'Running';
    // A second delete can shorten the grace period. The deadline is rounded down, by less than a second.
    const killMs = Math.min(signalledMs + 1000 * deletionGracePeriodSeconds, deadlineMs + 1000);
    const stopMs = lingers ? killMs : signalledMs + POD_STOP_MS;
    if (Date.now() < stopMs) return stopMs;

    // Only a pod that a finalizer holds is there long enough for anyone to read its last status.
    if (finalizers.length > 0 && !hasEnded(pod)) return this.patchStatus(pod, stoppedStatus(pod));
    if (deletionGracePeriodSeconds === 0 && finalizers.length > 0) return undefined;
    await this.kube.delete(pathOf(pod), { gracePeriodSeconds: 0, preconditions: { uid } }).catch(tolerate(404, 409));
    return undefined;
  }

  /** A conflict means that a newer pod is on its way through the watch. */
  private async patchStatus(pod: Pod, status: object | undefined): Promise<undefined> {
    if (!status) return;
    const patch = { metadata: { resourceVersion: pod.metadata.resourceVersion }, status };
    await this.kube.patch(`${pathOf(pod)}/status`, patch, 'strategic').catch(tolerate(404, 409));
  }
}
