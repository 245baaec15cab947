import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { z } from 'zod';
import { keyOf, type KubeObject } from '../../core/api/metadata.js';
import { messageOf } from '../../core/errors.js';
import type { KubeClient, Scope } from './client.js';
import { hasStatus } from './connection.js';
import type { Kind } from './kinds.js';

const RETRY_MS = 1_000;
const CATCH_UP_MS = 5_000;

const versionedSchema = z.object({ metadata: z.object({ resourceVersion: z.string() }) });

/** `current` is undefined when the object has gone, and `previous` when it is new. */
export type Listener<T> = (current: T | undefined, previous: T | undefined) => void;

export interface InformerOptions<T> {
  scope?: Scope;
  /** Leaves out the objects that fail this test. */
  only?: (object: T) => boolean;
  /** The key under which `lookUp` finds an object. */
  indexBy?: (object: T) => string | undefined;
}

/** A copy of one kind's objects, kept up to date by a watch that resumes, and lists again when it cannot. */
export class Informer<T extends KubeObject> {
  /** False while the copy may be falling behind. */
  isCurrent = false;
  private readonly objects = new Map<string, T>();
  private readonly index = new Map<string, Set<T>>();
  private readonly listeners = new Set<Listener<T>>();
  /** The version to resume from. Without one, the next round lists. */
  private version: string | undefined;
  private watching = new AbortController();
  private awaitingList: (() => void)[] = [];
  private stopped = false;

  constructor(
    private readonly kube: KubeClient,
    readonly kind: Kind<T>,
    private readonly log: Logger,
    private readonly options: InformerOptions<T> = {},
  ) {}

  /** Fails if the first list does. From then on it keeps trying. */
  async start(): Promise<void> {
    await this.relist();
    void this.follow();
  }

  stop(): void {
    this.stopped = true;
    this.watching.abort();
  }

  get(key: string | undefined): T | undefined {
    return key === undefined ? undefined : this.objects.get(key);
  }

  list(): T[] {
    return [...this.objects.values()];
  }

  lookUp(indexKey: string | undefined): T[] {
    return indexKey === undefined ? [] : [...(this.index.get(indexKey) ?? [])];
  }

  /** Calls the listener for every object there is, then on every change until the signal aborts. */
  subscribe(signal: AbortSignal, listener: Listener<T>): void {
    if (signal.aborted) return;
    this.listeners.add(listener);
    signal.addEventListener('abort', () => this.listeners.delete(listener));
    for (const object of this.objects.values()) listener(object, undefined);
  }

  /** Resolves once the copy is no older than this call. */
  refresh(): Promise<void> {
    this.watching.abort();
    return new Promise((resolve) => this.awaitingList.push(resolve));
  }

  /** Resolves once the copy holds this write, or something later. */
  async catchUpWith({ metadata }: T): Promise<void> {
    const giveUpAtMs = Date.now() + CATCH_UP_MS;
    while (!(Number(this.version) >= Number(metadata.resourceVersion))) {
      if (Date.now() > giveUpAtMs) return this.refresh();
      await sleep(10);
    }
  }

  private async follow(): Promise<void> {
    while (!this.stopped) {
      const { signal } = (this.watching = new AbortController());
      try {
        if (this.version === undefined || this.awaitingList.length > 0) await this.relist();
        // With no version the kind's CRD is absent, and may come back.
        await (this.version === undefined ? sleep(RETRY_MS, undefined, { signal }) : this.watch(this.version, signal));
      } catch (error) {
        if (signal.aborted && this.version !== undefined) continue;
        if (hasStatus(error, 404, 410)) this.version = undefined;
        else if (this.isCurrent && !signal.aborted) {
          this.log.warn({ kind: this.kind.kind, error: messageOf(error) }, 'lost a watch');
        }
        this.isCurrent = false;
        await sleep(RETRY_MS, undefined, { ref: false });
      }
    }
  }

  private async watch(version: string, signal: AbortSignal): Promise<void> {
    const events = await this.kube.watch(this.kind, this.options.scope ?? {}, version, signal);
    this.isCurrent = true;
    for await (const { type, object } of events) {
      const parsed = type === 'BOOKMARK' ? undefined : this.parse(object);
      if (parsed) this.store(keyOf(parsed), type === 'DELETED' ? undefined : parsed);
      this.version = versionedSchema.parse(object).metadata.resourceVersion;
    }
  }

  private async relist(): Promise<void> {
    const answered = this.awaitingList.length;
    const listed = new Map<string, T>();
    this.version = undefined;
    const version = await this.kube.scan(this.kind, this.options.scope ?? {}, (item) => {
      const object = this.parse(item);
      if (object) listed.set(keyOf(object), object);
    });
    for (const key of this.objects.keys()) if (!listed.has(key)) this.store(key, undefined);
    for (const [key, object] of listed) this.store(key, object);
    this.version = version;
    this.isCurrent = true;
    for (const resolve of this.awaitingList.splice(0, answered)) resolve();
  }

  private parse(item: unknown): T | undefined {
    const { data, error } = this.kind.schema.safeParse(item);
    if (error) this.log.error({ kind: this.kind.kind, error: z.prettifyError(error) }, 'cannot read an object');
    return data && this.options.only?.(data) !== false ? data : undefined;
  }

  private store(key: string, current: T | undefined): void {
    const previous = this.objects.get(key);
    if (previous?.metadata.resourceVersion === current?.metadata.resourceVersion) return;
    if (previous && current && previous.metadata.uid !== current.metadata.uid) {
      // A gap in the watch hid the end of one life and the start of another.
      this.store(key, undefined);
      return this.store(key, current);
    }
    if (current) this.objects.set(key, current);
    else this.objects.delete(key);
    this.reindex(current, previous);
    for (const listener of this.listeners) listener(current, previous);
  }

  private reindex(current: T | undefined, previous: T | undefined): void {
    const before = previous && this.options.indexBy?.(previous);
    if (before) {
      this.index.get(before)?.delete(previous);
      if (this.index.get(before)?.size === 0) this.index.delete(before);
    }
    const after = current && this.options.indexBy?.(current);
    if (after) this.index.set(after, (this.index.get(after) ?? new Set<T>()).add(current));
  }
}
