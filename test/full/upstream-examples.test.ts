import { describe, expect, test } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { parseAllDocuments } from 'yaml';
import type { EC2NodeClass } from '../../core/api/nodeclass.js';
import type { NodePool } from '../../core/api/nodepool.js';
import { eventually } from '../support/eventually.js';
import { liveInstances, only, runningPods, settledClaims } from '../support/fleet.js';
import { deployment, nodeClass, nodePool, type Manifest } from '../support/manifests.js';
import { conditionOf, useSandbox, type Sandbox } from '../support/sandbox.js';
import { describeWithShared, sharedPath } from '../support/shared.js';

const WAIT_MS = 240_000;
const INVALID = 'windows-custom-userdata';
/** It gives a shell script to a Bottlerocket image, which reads only TOML. */
const UNBOOTABLE = 'custom-family-with-alias';

function readFolder<T>(folder: string, placeholders: Record<string, string> = {}): [string, T[]][] {
  return readdirSync(sharedPath(`upstream/${folder}`)).map((file) => {
    const text = Object.entries(placeholders).reduce(
      (filled, [placeholder, value]) => filled.replaceAll(placeholder, value),
      readFileSync(sharedPath(`upstream/${folder}/${file}`), 'utf8'),
    );
    return [file.replace('.yaml', ''), parseAllDocuments(text).flatMap((document) => (document.toJS() as T) ?? [])];
  });
}

/** Applies every valid example under names of its own, and returns the names of the pools by example. */
async function applyExamples(sandbox: Sandbox): Promise<Map<string, string[]>> {
  const examples = readFolder<NodePool | EC2NodeClass>('examples', {
    '${CLUSTER_NAME}': 'sandbox',
    'my-cluster': 'sandbox',
    'ami-123': await sandbox.aws.create('image', { name: 'own-x86', family: 'AL2' }),
    'ami-456': await sandbox.aws.create('image', { name: 'own-arm', family: 'AL2', architecture: 'arm64' }),
  }).filter(([example]) => example !== INVALID);
  for (const [example, objects] of examples) {
    for (const object of objects) {
      if (object.kind === 'NodePool') object.spec.template.spec.nodeClassRef.name = example;
      object.metadata.name = object.kind === 'NodePool' ? `${example}-${object.metadata.name}` : example;
    }
  }
  await sandbox.apply(examples.flatMap(([, objects]) => objects));
  const poolsIn = (objects: (NodePool | EC2NodeClass)[]) => objects.filter(({ kind }) => kind === 'NodePool');
  return new Map(
    examples.map(([example, objects]) => [example, poolsIn(objects).map(({ metadata }) => metadata.name)]),
  );
}

const workloadFor = (pool: string) =>
  deployment({ name: `on-${pool}`, podSpec: { nodeSelector: { 'karpenter.sh/nodepool': pool } } });

describeWithShared("Karpenter's examples", () => {
  describe.each([
    ["Joiner's", undefined],
    ["Karpenter's", sharedPath('upstream/crds')],
  ])('on %s CRDs', (_, crds) => {
    const sandbox = useSandbox({ crds, env: { AWS_REFRESH_INTERVAL: '1m', REGISTRATION_TIMEOUT: '5m' } });

    test('each is Ready and gives a pod a node, but for one whose user data cannot boot its image', async () => {
      const poolsByExample = await applyExamples(sandbox);
      const poolOf = (example: string) => only(poolsByExample.get(example) ?? []);
      const usable = [...poolsByExample.values()].flat();
      expect(usable.length).toBeGreaterThanOrEqual(22);
      await eventually(
        async () => {
          const pools = await sandbox.list('nodepools');
          const ready = pools.filter((pool) => conditionOf(pool, 'Ready')?.status === 'True');
          expect(ready.map(({ metadata }) => metadata.name).sort()).toEqual(usable.toSorted());
        },
        { timeoutMs: WAIT_MS, intervalMs: 1_000 },
      );

      await sandbox.apply(usable.map(workloadFor));
      for (const pool of usable.filter((name) => name !== poolOf(UNBOOTABLE))) {
        await runningPods(sandbox, 1, `on-${pool}`, WAIT_MS);
      }
      await eventually(async () => {
        const instances = await liveInstances(sandbox);
        expect(instances.map(({ tags }) => tags['karpenter.sh/nodepool']).sort()).toEqual(usable.toSorted());
        const { id } = only(instances.filter(({ tags }) => tags['karpenter.sh/nodepool'] === poolOf(UNBOOTABLE)));
        const log = readFileSync(sandbox.folder.filesOf('kubelets').logFile, 'utf8');
        expect(log).toMatch(new RegExp(`${id}.*Bottlerocket image cannot use its user data`));
      });
    });
  });
});

describeWithShared("Karpenter's workloads", () => {
  const sandbox = useSandbox({ catalog: sharedPath('data/ec2-us-east-1.json') });

  test('all run, given a pool that allows them', async () => {
    const objects = readFolder<Manifest>('workloads').flatMap(([, manifests]) => manifests);
    const deployments = objects.filter(({ kind }) => kind === 'Deployment');
    // Most are published with no replicas, to be scaled by hand.
    for (const { spec } of deployments) spec.replicas ||= 3;
    const requirements = [
      'kubernetes.io/arch',
      'karpenter.sh/capacity-type',
      'karpenter.k8s.aws/instance-category',
    ].map((key) => ({ key, operator: 'Exists' }));
    await sandbox.apply(nodeClass(), nodePool({ requirements }));
    // Four of them have a field in a container's securityContext that Kubernetes does not know.
    const list = JSON.stringify({ apiVersion: 'v1', kind: 'List', items: objects });
    expect(await sandbox.run('kubectl', ['apply', '--validate=warn', '-f', '-'], list)).toMatchObject({ exitCode: 0 });

    expect(deployments).toHaveLength(11);
    for (const { metadata, spec } of deployments) {
      await eventually(
        async () => {
          const { status } = (await sandbox.get('deployments', metadata.name)) ?? {};
          expect([metadata.name, status?.readyReplicas]).toEqual([metadata.name, spec.replicas]);
        },
        { timeoutMs: WAIT_MS },
      );
    }
    await settledClaims(sandbox);
  });
});
