import { expect, test } from '@jest/globals';
import { fileURLToPath } from 'node:url';
import { eventually } from '../support/eventually.js';
import { only, runningPods, settledClaims } from '../support/fleet.js';
import { deployment, nodeClass } from '../support/manifests.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox();

test('converted old files launch nodes', async () => {
  const converted = await sandbox.joiner('convert', '-f', fileURLToPath(new URL('../fixtures/pools', import.meta.url)));
  expect(converted.exitCode).toBe(0);
  const pools = ['large', 'arm', 'tooling'];
  const tolerations = [{ key: 'arm', operator: 'Exists' }];
  const workloads = pools.map((name) =>
    deployment({ name, podSpec: { nodeSelector: { 'karpenter.sh/nodepool': name }, tolerations } }),
  );
  await sandbox.apply(converted.stdout, nodeClass(), workloads);

  // As Cilium's agent would.
  await eventually(async () => {
    const node = only(
      await sandbox.list('nodes', { labelSelector: 'karpenter.sh/nodepool=arm,karpenter.sh/registered' }),
    );
    const { name, resourceVersion } = node.metadata;
    const taints = node.spec?.taints?.filter(({ key }) => key !== 'node.cilium.io/agent-not-ready');
    await sandbox.patch('nodes', name, { metadata: { resourceVersion }, spec: { taints } });
    expect(node.status?.allocatable?.pods).toBe('60');
  });
  for (const name of pools) await runningPods(sandbox, 1, name);
  expect(await settledClaims(sandbox)).toHaveLength(pools.length);
});
