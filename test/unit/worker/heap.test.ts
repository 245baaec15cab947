import { afterEach, expect, jest, test } from '@jest/globals';
import { compactHeapsNowAndThen } from '../../../worker/runtime/heap.js';

afterEach(() => void jest.useRealTimers());

test('the heaps are compacted for one minute in ten, and not at the start', () => {
  jest.useFakeTimers({ now: 0 });
  const changes: string[] = [];
  compactHeapsNowAndThen((flags) => changes.push(`${Date.now() / 60_000} ${flags}`));
  jest.advanceTimersByTime(25 * 60_000);
  expect(changes).toEqual([
    '10 --optimize-for-size',
    '11 --no-optimize-for-size',
    '20 --optimize-for-size',
    '21 --no-optimize-for-size',
  ]);
});
