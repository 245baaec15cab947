import { LRUCache } from 'lru-cache';

const PURGE_EVERY_MS = 10_000;

/**
 * A cache that lets go of expired entries. `LRUCache` alone keeps them until it is full, and with `ttlAutopurge` it sets a
 * timer for each, which holds on to the whole activity that made the entry.
 */
export class ExpiringCache<Value extends NonNullable<unknown>> extends LRUCache<string, Value> {
  private purgedAtMs = -Infinity;

  override set(...entry: Parameters<LRUCache<string, Value>['set']>): this {
    const nowMs = this.perf.now();
    if (nowMs - this.purgedAtMs >= PURGE_EVERY_MS) {
      this.purgedAtMs = nowMs;
      this.purgeStale();
    }
    return super.set(...entry);
  }
}
