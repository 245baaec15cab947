// The real kube-scheduler judges the planner: whatever the constraint, every pod runs and no node was bought in vain.
import { afterEach, expect, test } from '@jest/globals';
import { eventually } from '../support/eventually.js';
import { podsOf, runningPods, settledClaims } from '../support/fleet.js';
import { daemonSet, deployment, nodeClass, nodePool, type Manifest } from '../support/manifests.js';
import { conditionOf, useSandbox } from '../support/sandbox.js';

const ZONE = 'topology.kubernetes.io/zone';
const HOST = 'kubernetes.io/hostname';
const POOL = 'karpenter.sh/nodepool';
const CPU = 'karpenter.k8s.aws/instance-cpu';
const CATEGORY = 'karpenter.k8s.aws/instance-category';

const sandbox = useSandbox();
afterEach(() => sandbox.reset());

const app = (name: string, replicas: number, podSpec: Record<string, unknown>, cpu = '500m') =>
  deployment({ name, replicas, cpu, podSpec });
const container = (fields: object) => ({ name: 'main', image: 'app', ...fields });
const requesting = (requests: object, name = 'main') => container({ name, resources: { requests } });
const term = (name: string, topologyKey: string) => ({ topologyKey, labelSelector: { matchLabels: { app: name } } });
const required = (kind: string, value: object) => ({
  affinity: { [kind]: { requiredDuringSchedulingIgnoredDuringExecution: value } },
});
const onNodes = (...matchExpressions: object[]) =>
  required('nodeAffinity', { nodeSelectorTerms: [{ matchExpressions }] });
const spread = (name: string, key: string, fields: object = {}) => ({
  topologySpreadConstraints: [{ ...term(name, key), maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', ...fields }],
});

/** The pools come last, so that one plan covers all the pods. */
async function start(objects: Manifest[], pools: Manifest[]) {
  const replicas = objects.reduce((sum, { spec }) => sum + Number(spec.replicas ?? 0), 0);
  await sandbox.apply(nodeClass(), objects);
  await eventually(async () => {
    expect((await sandbox.list('pods')).filter((pod) => conditionOf(pod, 'PodScheduled'))).toHaveLength(replicas);
    expect(conditionOf(await sandbox.get('ec2nodeclasses', 'default'), 'Ready')?.status).toBe('True');
  });
  await sandbox.apply(pools);
}

async function expectAllRunningAndNoNodeEmpty(objects: Manifest[]) {
  const used = new Set<string | undefined>();
  for (const { metadata, spec } of objects.filter(({ kind }) => kind === 'Deployment')) {
    for (const pod of await runningPods(sandbox, Number(spec.replicas), metadata.name)) used.add(pod.spec?.nodeName);
  }
  const claims = await settledClaims(sandbox);
  expect(claims.map(({ status }) => status?.nodeName).sort()).toEqual([...used].sort());
  expect(await sandbox.aws.instances()).toHaveLength(claims.length);
  await eventually(async () =>
    expect(await sandbox.list('pods', { fieldSelector: 'status.phase=Pending' })).toEqual([]),
  );
}

async function labelsUnder(name: string, key: string) {
  const nodes = await Promise.all(
    (await podsOf(sandbox, name)).map(({ spec }) => sandbox.get('nodes', spec?.nodeName ?? '')),
  );
  return nodes.map((node) => node?.metadata.labels?.[key]).sort();
}

test('node requirements, taints, DaemonSets, host ports and every kind of request', async () => {
  const objects = [
    daemonSet({ cpu: '300m' }),
    daemonSet({ name: 'arm-agent', cpu: '1', podSpec: { nodeSelector: { 'kubernetes.io/arch': 'arm64' } } }),
    app('arm', 2, { nodeSelector: { 'kubernetes.io/arch': 'arm64' } }),
    app('spot', 1, { nodeSelector: { 'karpenter.sh/capacity-type': 'spot' } }),
    app(
      'bounded',
      1,
      onNodes({ key: CPU, operator: 'Gt', values: ['4'] }, { key: CPU, operator: 'Lt', values: ['16'] }),
    ),
    app(
      'choosy',
      1,
      onNodes({ key: CATEGORY, operator: 'NotIn', values: ['c', 'm'] }, { key: 'team', operator: 'DoesNotExist' }),
    ),
    app('team', 2, {
      ...onNodes({ key: 'team', operator: 'Exists' }),
      tolerations: [{ key: 'team', operator: 'Exists' }],
    }),
    app('ports', 3, { containers: [container({ ports: [{ containerPort: 80, hostPort: 80 }] })] }),
    app('init', 1, { initContainers: [requesting({ cpu: '5' }, 'init')] }),
    app('sidecar', 2, { initContainers: [{ ...requesting({ cpu: '2' }, 'side'), restartPolicy: 'Always' }] }),
    app('whole-pod', 1, { resources: { requests: { cpu: '3', memory: '9Gi' } } }),
    app('disk', 2, { containers: [requesting({ 'ephemeral-storage': '10Gi' })] }),
    app('gpu', 1, { containers: [container({ resources: { limits: { 'nvidia.com/gpu': 1 } } })] }),
  ];
  const requirements = [
    { key: 'kubernetes.io/arch', operator: 'In', values: ['amd64', 'arm64'] },
    { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['on-demand', 'spot'] },
    { key: CATEGORY, operator: 'In', values: ['c', 'm', 'r', 'g'] },
  ];
  const team = nodePool({
    name: 'team',
    requirements: [
      { key: 'team', operator: 'In', values: ['a', 'b'] },
      { key: 'karpenter.k8s.aws/instance-family', operator: 'Exists', minValues: 3 },
    ],
    template: { taints: [{ key: 'team', effect: 'NoSchedule' }] },
  });
  await start(objects, [nodePool({ requirements }), team]);
  await expectAllRunningAndNoNodeEmpty(objects);
});

test('spread, affinity, anti-affinity, preferences and volume zones', async () => {
  const volume = {
    capacity: { storage: '1Gi' },
    accessModes: ['ReadWriteOnce'],
    csi: { driver: 'ebs.csi.aws.com', volumeHandle: 'vol-1' },
    nodeAffinity: {
      required: { nodeSelectorTerms: [{ matchExpressions: [{ key: ZONE, operator: 'In', values: ['us-east-1c'] }] }] },
    },
  };
  const claim = {
    accessModes: ['ReadWriteOnce'],
    resources: { requests: { storage: '1Gi' } },
    volumeName: 'data',
    storageClassName: '',
  };
  await sandbox.apply(
    { apiVersion: 'v1', kind: 'PersistentVolume', metadata: { name: 'data' }, spec: volume },
    { apiVersion: 'v1', kind: 'PersistentVolumeClaim', metadata: { name: 'data' }, spec: claim },
  );
  const nowhere = { weight: 1, preference: { matchExpressions: [{ key: ZONE, operator: 'In', values: ['nowhere'] }] } };
  const ownPool = { nodeSelector: { [POOL]: 'own' }, tolerations: [{ key: 'own', operator: 'Exists' }] };
  const objects = [
    app('zonal', 6, spread('zonal', ZONE, { minDomains: 3 })),
    app('hostly', 4, spread('hostly', HOST, { maxSkew: 2 })),
    app('soft', 2, spread('soft', 'no-such-label', { whenUnsatisfiable: 'ScheduleAnyway' })),
    app('apart', 4, required('podAntiAffinity', [term('apart', HOST)])),
    app('far-apart', 3, required('podAntiAffinity', [term('far-apart', ZONE)])),
    app('shy', 1, required('podAntiAffinity', [term('stored', HOST)])),
    app('stored', 1, { volumes: [{ name: 'data', persistentVolumeClaim: { claimName: 'data' } }] }),
    app('near', 2, required('podAffinity', [term('stored', ZONE)])),
    // On a pool of their own: were the first to land in another node's spare room, no new node could help the rest.
    // Three small nodes would cost less than the one that they need.
    app('together', 3, { ...required('podAffinity', [term('together', HOST)]), ...ownPool }, '1500m'),
    app('wishful', 1, { affinity: { nodeAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [nowhere] } } }),
  ];
  const own = nodePool({ name: 'own', template: { taints: [{ key: 'own', effect: 'NoSchedule' }] } });
  await start(objects, [nodePool(), own]);
  await expectAllRunningAndNoNodeEmpty(objects);
  expect(await labelsUnder('near', ZONE)).toEqual(['us-east-1c', 'us-east-1c']);
});

test('weights and limits, with each pod steered to its planned node although a startup taint goes last', async () => {
  const small = {
    requirements: [{ key: CPU, operator: 'In', values: ['4'] }],
    template: { startupTaints: [{ key: 'agent', effect: 'NoSchedule' }] },
  };
  const objects = [app('big', 3, {}, '2500m'), app('little', 6, {}, '600m')];
  await start(objects, [
    nodePool({ name: 'first', ...small, spec: { weight: 10, limits: { cpu: 8 } } }),
    nodePool({ name: 'second', ...small }),
  ]);
  const nodes = await eventually(async () => {
    const registered = await sandbox.list('nodes', { labelSelector: 'karpenter.sh/registered' });
    const taints = registered.map(({ spec }) => spec?.taints?.map(({ key }) => key).sort());
    expect(taints).toEqual(Array(3).fill(['agent', 'node.kubernetes.io/unschedulable']));
    return registered;
  });

  // The cordon outlasts a crash, and still goes.
  await sandbox.controller.kill('SIGKILL');
  await sandbox.startController();
  for (const { metadata, spec } of nodes) {
    await sandbox.patch('nodes', metadata.name, {
      spec: { taints: spec?.taints?.filter(({ key }) => key !== 'agent') },
    });
    const claim = await sandbox.get('nodeclaims', metadata.ownerReferences?.[0]?.name ?? '');
    const planned = claim?.metadata.annotations?.['joiner.sh/planned-pods']?.split(',').sort();
    await eventually(async () => {
      const pods = await sandbox.list('pods', { fieldSelector: `spec.nodeName=${metadata.name}` });
      expect(pods.map((pod) => `default/${pod.metadata.name}`).sort()).toEqual(planned);
    });
  }
  await expectAllRunningAndNoNodeEmpty(objects);
  expect(await labelsUnder('big', POOL)).toEqual(['first', 'first', 'second']);
  expect((await sandbox.list('nodes')).filter(({ spec }) => spec?.taints ?? spec?.unschedulable)).toEqual([]);
});
