import { expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { runningPods, settledClaims } from '../support/fleet.js';
import { deployment, nodeClass, nodePool } from '../support/manifests.js';
import { useSandbox } from '../support/sandbox.js';

const NODES = 50;
const apart = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } };
const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } };

const sandbox = useSandbox();

test('30 s of throttling in the middle of a scale-up delays pods, and neither loses nor doubles an instance', async () => {
  await sandbox.apply(nodeClass(), nodePool(), deployment({ replicas: NODES, podSpec: { affinity } }));
  await eventually(async () => expect(await sandbox.aws.instances()).not.toEqual([]), { intervalMs: 20 });
  await sandbox.aws.inject({ kind: 'throttle', seconds: 30 });
  expect((await sandbox.aws.instances()).length).toBeLessThan(NODES);

  await runningPods(sandbox, NODES, 'web', 240_000);
  expect(await settledClaims(sandbox)).toHaveLength(NODES);
  expect(await sandbox.aws.instances()).toHaveLength(NODES);
  expect((await sandbox.aws.calls()).map(({ errorCode }) => errorCode)).toContain('RequestLimitExceeded');
});
