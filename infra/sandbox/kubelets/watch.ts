import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '../errors.js';
import { KubeError, type KubeApi, type KubeList } from '../kube-api.js';
import type { Stored } from '../kube-types.js';
import { log } from './log.js';
import { RETRY_MS } from './timing.js';

const PAGE_SIZE = 1_000;

type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T }
  | { type: 'ERROR'; object: { code: number; message: string } };

/** A copy of a collection, by uid, kept current by a watch that resumes. */
export class Mirror<T extends Stored> {
  readonly objects = new Map<string, T>();
  private resourceVersion?: string;
  private isStopped = false;

  constructor(
    private readonly kube: KubeApi,
    private readonly collection: { path: string; fieldSelector?: string },
    private readonly onChange: (object: T, deleted: boolean) => void,
  ) {}

  /** Returns after the first list. */
  async start(): Promise<void> {
    await this.list();
    void this.follow();
  }

  /** The watch that is open is its last. */
  stop(): void {
    this.isStopped = true;
  }

  private url(query: Record<string, string>): string {
    const { path, fieldSelector = '' } = this.collection;
    return `${path}?${new URLSearchParams({ fieldSelector, ...query }).toString()}`;
  }

  private record(object: T, deleted: boolean): void {
    const uid = object.metadata.uid;
    object.metadata.managedFields = undefined;
    if (deleted) this.objects.delete(uid);
    else this.objects.set(uid, object);
    this.onChange(object, deleted);
  }

  private async list(): Promise<void> {
    const unseen = new Map(this.objects);
    let page: KubeList<T> | undefined;
    do {
      const query = { limit: String(PAGE_SIZE), continue: page?.metadata.continue ?? '' };
      page = await this.kube.get<KubeList<T>>(this.url(query));
      for (const object of page.items) {
        unseen.delete(object.metadata.uid);
        this.record(object, false);
      }
    } while (page.metadata.continue);
    for (const object of unseen.values()) this.record(object, true);
    this.resourceVersion = page.metadata.resourceVersion;
  }

  private async watch(resourceVersion: string): Promise<void> {
    const input = await this.kube.open(
      'GET',
      this.url({ watch: 'true', allowWatchBookmarks: 'true', resourceVersion }),
    );
    try {
      for await (const line of createInterface({ input })) {
        const event = JSON.parse(line) as WatchEvent<T>;
        if (event.type === 'ERROR') throw new KubeError(event.object.code, event.object.message);
        if (event.type !== 'BOOKMARK') this.record(event.object, event.type === 'DELETED');
        this.resourceVersion = event.object.metadata.resourceVersion;
      }
    } finally {
      input.destroy();
    }
  }

  private async follow(): Promise<void> {
    while (!this.isStopped) {
      try {
        await (this.resourceVersion ? this.watch(this.resourceVersion) : this.list());
      } catch (error) {
        if (this.isStopped) return;
        if (error instanceof KubeError) this.resourceVersion = undefined;
        log('the watch broke', { path: this.collection.path, cause: messageOf(error) });
        await sleep(RETRY_MS);
      }
    }
  }
}
