import { afterEach, expect, jest, test } from '@jest/globals';
import { pino } from 'pino';
import type { KubeClient } from '../../activities/kube/client.js';
import type { Lease } from '../../core/api/kubernetes.js';
import { Leadership } from '../../worker/leadership.js';
import { eventually } from '../support/eventually.js';

let stop: AbortController;
afterEach(() => {
  stop.abort();
  jest.restoreAllMocks();
});

test.each([
  { lapse: 'a short lapse', lapseMs: 20_000, holder: undefined, ended: [false] },
  { lapse: 'a long lapse', lapseMs: 90_000, holder: undefined, ended: [true, false] },
  { lapse: 'a short lapse in which another led', lapseMs: 20_000, holder: '', ended: [true, false] },
])('which terms have ended after $lapse', async ({ lapseMs, holder, ended }) => {
  const lease: Lease = { metadata: { name: 'joiner', resourceVersion: '1' }, spec: {} };
  const kube = {
    get: () => Promise.resolve(lease),
    update: (_: unknown, found: Lease, change: (current: Lease) => object | undefined) =>
      Promise.resolve(Object.assign(lease, change(found))),
  } as unknown as KubeClient;
  const leadership = new Leadership(kube, { name: 'joiner', namespace: 'default' }, pino({ level: 'silent' }));
  const terms: AbortSignal[] = [];
  stop = new AbortController();
  void leadership.contend(stop.signal, (term) => terms.push(term));
  await eventually(() => expect(terms).toHaveLength(1));

  const now = performance.now.bind(performance);
  jest.spyOn(performance, 'now').mockImplementation(() => now() + lapseMs);
  lease.spec.holderIdentity = holder ?? lease.spec.holderIdentity;
  expect(leadership.isHeld).toBe(false);
  await eventually(() => expect(leadership.isHeld).toBe(true));
  expect(terms.map(({ aborted }) => aborted)).toEqual(ended);
});
