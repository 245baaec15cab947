import { expect, test } from '@jest/globals';
import { RECORDS, TAINTS } from '../../../core/api/names.js';
import type { Taint, Toleration } from '../../../core/api/taint.js';
import { initializationOf } from '../../../core/lifecycle/startup.js';
import { isOtherwiseOpen, mayNominate, needsSteering, STEERING_TAINT } from '../../../core/lifecycle/steering.js';
import { storedClaim, storedNode, storedPod } from '../../support/stored-objects.js';

const NOT_READY: Taint = { key: 'node.kubernetes.io/not-ready', effect: 'NoSchedule' };
const STARTUP: Taint = { key: 'example.com/agent', effect: 'NoExecute' };
const claim = storedClaim('a', {
  metadata: { annotations: { [RECORDS.plannedPods]: 'default/mine' } },
  spec: { startupTaints: [STARTUP] },
});
const waiting = (name: string, nominatedNodeName?: string) =>
  storedPod(
    name,
    {},
    { nominatedNodeName, conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }] },
  );

function steers(pods: string[], tolerations: Toleration[] = []): boolean {
  const daemonSets = [{ metadata: { name: 'agent' }, spec: { template: { spec: { containers: [], tolerations } } } }];
  const node = storedNode(false, { taints: [NOT_READY, TAINTS.unregistered] });
  return needsSteering(claim, node, { pods: pods.map((name) => waiting(name)), daemonSets });
}

test('a node is held only while its own pods and others are waiting', () => {
  expect([steers(['mine', 'other']), steers(['mine']), steers(['other'])]).toEqual([true, false, false]);
});

test.each<[Toleration, boolean]>([
  [{ operator: 'Exists' }, true],
  [{ key: 'nvidia.com/gpu', operator: 'Exists' }, true],
  [{ key: STARTUP.key, operator: 'Exists' }, false],
  [{ key: NOT_READY.key, operator: 'Exists' }, false],
])('with a DaemonSet that tolerates %j, it is held: %s', (toleration, expected) => {
  expect(steers(['mine', 'other'], [toleration])).toBe(expected);
});

test('it opens once nothing else keeps it shut, and that is a change which wakes its workflow', () => {
  const nodes = [[NOT_READY], [STARTUP], []].map((taints) => storedNode(true, { taints: [STEERING_TAINT, ...taints] }));
  expect(nodes.map((node) => isOtherwiseOpen(claim, node))).toEqual([false, false, true]);
  const verdicts = nodes.map((node) => initializationOf(claim, node));
  expect(new Set(verdicts.map(({ message }) => message)).size).toBe(3);
  expect(verdicts.map(({ status }) => status)).not.toContain('True');
});

test("kube-scheduler's own nomination stands", () => {
  expect([waiting('a'), waiting('a', 'node'), storedPod('a')].map(mayNominate)).toEqual([true, false, false]);
});
