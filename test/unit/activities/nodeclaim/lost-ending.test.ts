import { describe, expect, test } from '@jest/globals';
import { createActivities } from '../../../../activities/index.js';
import { GoneError } from '../../../../activities/kube/client.js';
import type { Services } from '../../../../activities/services.js';
import type { Timeline } from '../../../../core/step.js';

const ref = { name: 'default-abcde', uid: 'uid-1' };
const known: Timeline = {
  nodeClaim: ref.name,
  nodeClass: 'default',
  instanceId: 'i-1',
  cause: 'Deleted',
  events: [{ event: 'Draining', time: '2026-01-01T00:00:00Z', detail: '' }],
};

const withInstance = (state: string) =>
  createActivities({
    kube: { read: () => Promise.reject(new GoneError(ref.uid, 'gone')) },
    cloud: { describeInstance: () => Promise.resolve({ state, endedAtMs: Date.parse('2026-01-01T00:01:00Z') }) },
  } as unknown as Services);

describe.each(['drainNode', 'detachVolumes', 'terminateInstance'] as const)('%s finds its claim gone', (step) => {
  test('and tells when the instance ended', async () => {
    expect(await withInstance('terminated')[step](ref, known)).toMatchObject({
      kind: 'gone',
      story: { events: [{ event: 'Draining' }, { event: 'Terminated', time: '2026-01-01T00:01:00Z' }] },
    });
  });

  test('and tells of no end while the instance runs', async () => {
    expect(await withInstance('running')[step](ref, known)).toEqual({ kind: 'gone' });
  });
});
