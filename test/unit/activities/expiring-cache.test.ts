import { expect, test } from '@jest/globals';
import { ExpiringCache } from '../../../activities/expiring-cache.js';

test('holds about one lifetime of entries, however long it is written to', () => {
  let nowMs = 1;
  const cache = new ExpiringCache<number>({ max: 10_000, ttl: 60_000, ttlResolution: 0, perf: { now: () => nowMs } });
  const sizes = Array.from({ length: 3_600 }, (_, second) => {
    nowMs += 1_000;
    return cache.set(`at-${second}`, second).size;
  });
  expect(Math.max(...sizes)).toBe(70);
  expect([cache.get('at-3538'), cache.get('at-3539')]).toEqual([undefined, 3539]);
});
