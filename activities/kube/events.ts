import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Logger } from 'pino';
import { formatTimestamp } from '../../core/api/duration.js';
import type { KubeObject } from '../../core/api/metadata.js';
import { messageOf } from '../../core/errors.js';
import { POD_EVENT_REPEAT_MS } from '../../core/explain/pod.js';
import { ExpiringCache } from '../expiring-cache.js';
import type { KubeClient } from './client.js';
import { KINDS, type Kind } from './kinds.js';

const REPEAT_AFTER_MS = 2 * 60_000;
const MAX_QUEUED = 2_000;
const MAX_MESSAGE_LENGTH = 1_024;

/** Kubernetes events. They are a courtesy: nothing waits for one, and repeats and floods are dropped. */
export class EventRecorder {
  private readonly recent = new ExpiringCache<string>({ max: 20_000, ttl: REPEAT_AFTER_MS });
  private readonly limit = pLimit(2);

  constructor(
    private readonly kube: KubeClient,
    private readonly log: Logger,
  ) {}

  normal(kind: Kind, object: KubeObject, reason: string, message: string): void {
    this.record('Normal', kind, object, reason, message);
  }

  warning(kind: Kind, object: KubeObject, reason: string, message: string): void {
    this.record('Warning', kind, object, reason, message);
  }

  private record(type: string, { apiVersion, kind }: Kind, object: KubeObject, reason: string, message: string): void {
    const { name, namespace, uid } = object.metadata;
    // `explain` reads a pod's latest event, so a reason that comes back is recorded again.
    const key = kind === 'Pod' ? `${uid}/${reason}` : `${uid}/${reason}/${message}`;
    // Under a flood, the events of single pods give way first.
    const room = kind === 'Pod' && type === 'Normal' ? MAX_QUEUED / 10 : MAX_QUEUED;
    if (this.recent.get(key) === message || this.limit.pendingCount >= room) return;
    this.recent.set(key, message, { ttl: kind === 'Pod' ? POD_EVENT_REPEAT_MS : REPEAT_AFTER_MS });
    if (type === 'Warning' && kind !== 'Pod') this.log.warn({ kind, name, reason }, message);
    const now = formatTimestamp(Date.now());
    const event = {
      metadata: { name: `${name.slice(0, 200)}-${randomUUID()}`, namespace: namespace ?? 'default' },
      involvedObject: { apiVersion, kind, name, namespace, uid },
      type,
      reason,
      message: message.slice(0, MAX_MESSAGE_LENGTH),
      // Users' event filters select on Karpenter's name.
      source: { component: 'karpenter' },
      reportingComponent: 'joiner',
      firstTimestamp: now,
      lastTimestamp: now,
      count: 1,
    };
    this.limit(() => this.kube.create(KINDS.event, event)).catch((error: unknown) =>
      this.log.debug({ reason, error: messageOf(error) }, 'dropped an event'),
    );
  }
}
