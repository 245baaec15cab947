import { afterEach, beforeEach, expect, jest, test } from '@jest/globals';
import { archiveClaim } from '../../../../activities/history/archive-claim.js';
import { HistoryArchive } from '../../../../activities/history/archive.js';
import { removeOnRecord } from '../../../../activities/history/evictions.js';
import { ClaimContext } from '../../../../activities/nodeclaim/context.js';
import type { Services } from '../../../../activities/services.js';
import { nodeClaimSchema } from '../../../../core/api/nodeclaim.js';
import { claimManifest } from '../../../support/api-objects.js';

const claim = nodeClaimSchema.parse({ ...claimManifest(), status: { providerID: 'aws:///us-east-1a/i-1' } });
const answerAfter = (delayMs: number, answer?: object) => () =>
  new Promise((resolve) => setTimeout(resolve, delayMs, answer));
const contextWith = (services: object) => new ClaimContext(services as Services, claim);

beforeEach(() => void jest.useFakeTimers());
afterEach(() => void jest.useRealTimers());

test('an eviction does not wait long for its record, whose late reply changes nothing', async () => {
  const context = contextWith({
    cache: { pdbs: { list: () => [] } },
    kube: { update: answerAfter(30_000, { ...claim }) },
  });
  const carryOut = jest.fn(() => Promise.resolve(undefined));
  const removing = removeOnRecord(context, [
    { pod: { metadata: { name: 'web' }, spec: { containers: [] } }, carryOut },
  ]);
  await jest.advanceTimersByTimeAsync(1_999);
  expect(carryOut).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(1);
  expect(carryOut).toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(60_000);
  expect(await removing).toEqual([]);
  expect(context.claim).toBe(claim);
});

test('a release waits long for neither a price nor the archive', async () => {
  const [add, released] = [jest.fn(), jest.fn()];
  const services = {
    cache: { classes: { get: () => ({}) } },
    cloud: { instanceTypes: answerAfter(30_000) },
    archive: { add, flush: answerAfter(30_000), writingForMs: 0 },
  };
  void archiveClaim(contextWith(services)).then(released);
  await jest.advanceTimersByTimeAsync(10_999);
  expect(add).toHaveBeenCalledWith(expect.objectContaining({ instanceId: 'i-1' }));
  expect(released).not.toHaveBeenCalled();
  await jest.advanceTimersByTimeAsync(1);
  expect(released).toHaveBeenCalled();
});

test('a release does not wait behind a write of the archive that is overdue already', async () => {
  const services = { cache: { classes: new Map(), pools: new Map() }, archive: new HistoryArchive('joiner') };
  // Fake timers do not move the archive's own sleep, so the clock is advanced only once the write has begun.
  await new Promise((begun) => {
    const kube = new Proxy({}, { get: () => () => new Promise(begun) });
    void archiveClaim(contextWith({ ...services, kube }));
  });
  await jest.advanceTimersByTimeAsync(10_000);

  const released = jest.fn();
  void archiveClaim(contextWith(services)).then(released);
  await jest.advanceTimersByTimeAsync(0);
  expect(released).toHaveBeenCalled();
});
