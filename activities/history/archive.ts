import { LRUCache } from 'lru-cache';
import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { formatTimestamp } from '../../core/api/duration.js';
import type { FullTimeline } from '../../core/history/timeline.js';
import { GoneError, type KubeClient } from '../kube/client.js';
import { hasStatus, KubeError } from '../kube/connection.js';
import {
  ARCHIVE_CONFIG_MAP,
  binaryDataOf,
  lineOf,
  nameOfSegment,
  readArchiveConfigMaps,
  SEGMENT_SIZE,
  segmentIn,
  type ArchiveConfigMap,
} from './segments.js';

/** The timelines that come in between share a write. */
const WRITE_GAP_MS = 1_000;
/** Of the timelines that wait while the archive cannot be written, and of the UIDs that are remembered as written. */
const MAX_HELD = 2_000;
const MAX_TRIES = 8;
const LABELS = { 'app.kubernetes.io/name': 'joiner', 'app.kubernetes.io/component': 'history' };

/** Writes the timelines of ended nodes to the archive. Any number of replicas may do so at once. */
export class HistoryArchive {
  /** Lines, by the claim's UID. */
  private readonly unwritten = new LRUCache<string, string>({ max: MAX_HELD });
  private readonly written = new LRUCache<string, true>({ max: MAX_HELD });
  private readonly oneAtATime = pLimit(1);
  private nextFlush: Promise<void> | undefined;
  private lastWriteAtMs = -Infinity;
  private writingSinceMs: number | undefined;
  /** Of the segment that had room when this replica last wrote. */
  private sequence: number | undefined;

  constructor(
    private readonly namespace: string,
    private readonly writeGapMs = WRITE_GAP_MS,
  ) {}

  /** Holds a timeline for the next `flush`, unless one of that claim was added before. */
  add(timeline: FullTimeline): void {
    const { uid = timeline.nodeClaim } = timeline;
    if (this.written.has(uid) || this.unwritten.has(uid)) return;
    this.unwritten.set(uid, lineOf({ goneAt: formatTimestamp(Date.now()), ...timeline }));
  }

  /** Resolves once all that was added before is stored. If it fails, they are still held. */
  flush(kube: KubeClient): Promise<void> {
    return (this.nextFlush ??= this.oneAtATime(async () => {
      if (this.unwritten.size > 0) await sleep(Math.max(0, this.lastWriteAtMs + this.writeGapMs - performance.now()));
      this.nextFlush = undefined;
      // Oldest first.
      const batch = new Map(this.unwritten.rentries() as Iterable<[string, string]>);
      if (batch.size === 0) return;
      this.writingSinceMs = performance.now();
      try {
        await this.write(kube, batch);
      } catch (error) {
        // Refusals must not carry it round the ring, or its next write would outdate every other segment.
        this.sequence = undefined;
        throw error;
      } finally {
        this.lastWriteAtMs = performance.now();
        this.writingSinceMs = undefined;
      }
    }));
  }

  /** How long the write that is under way has taken, or 0. */
  get writingForMs(): number {
    return this.writingSinceMs === undefined ? 0 : performance.now() - this.writingSinceMs;
  }

  private async write(kube: KubeClient, batch: Map<string, string>): Promise<void> {
    this.sequence ??= await this.lastSequence(kube);
    for (let tries = 1; batch.size > 0;) {
      const name = nameOfSegment(this.sequence);
      const configMap = await kube.get(ARCHIVE_CONFIG_MAP, name, this.namespace);
      const found = configMap && segmentIn(configMap);
      // Another replica may have gone round the ring. What is from an earlier round, or damaged, is written over.
      const { sequence, lines }: { sequence: number; lines: string[] } =
        found && found.sequence >= this.sequence ? found : { sequence: this.sequence, lines: [] };
      // A try before a crash, or another replica, may have stored some.
      const stored = [...batch.keys()].filter((uid) => lines.some((line) => line.includes(`"${uid}"`)));
      this.settle(batch, stored);
      const added = [...batch].slice(0, Math.max(0, SEGMENT_SIZE - lines.length));
      this.sequence = lines.length < SEGMENT_SIZE ? sequence : sequence + 1;
      if (added.length === 0) continue;
      try {
        await this.store(
          kube,
          name,
          configMap,
          binaryDataOf({ sequence, lines: [...lines, ...added.map(([, line]) => line)] }),
        );
        this.settle(
          batch,
          added.map(([uid]) => uid),
        );
      } catch (error) {
        const isOvertaken = hasStatus(error, 409) || error instanceof GoneError;
        // One that someone has made immutable, or filled with other keys, is passed over.
        const isSpoilt = configMap && hasStatus(error, 422);
        if (!(isOvertaken || isSpoilt) || ++tries > MAX_TRIES) throw error;
        if (isSpoilt) this.sequence = sequence + 1;
      }
    }
  }

  /** Fails if the ConfigMap has changed since it was read. */
  private async store(
    kube: KubeClient,
    name: string,
    read: ArchiveConfigMap | undefined,
    binaryData: Record<string, string>,
  ): Promise<void> {
    const metadata = { name, namespace: this.namespace, labels: LABELS };
    if (!read) return void (await kube.create(ARCHIVE_CONFIG_MAP, { metadata, binaryData }));
    await kube.update(ARCHIVE_CONFIG_MAP, read, (current) => {
      if (current !== read) throw new KubeError(409, `ConfigMap ${name} has changed`);
      return { binaryData };
    });
  }

  private settle(batch: Map<string, string>, uids: string[]): void {
    for (const uid of uids) {
      batch.delete(uid);
      this.unwritten.delete(uid);
      this.written.set(uid, true);
    }
  }

  private async lastSequence(kube: KubeClient): Promise<number> {
    const configMaps = await readArchiveConfigMaps(kube, this.namespace);
    return Math.max(0, ...configMaps.map((configMap) => segmentIn(configMap)?.sequence ?? 0));
  }
}
