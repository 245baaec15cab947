import { claimManifest, poolManifest } from '../api-objects.js';
import { between, CONDITION, mapOf, oneOf, QUANTITIES, required, times, TIMES, under } from './case.js';
import { vary, varyByUpdate, varyStatus, type Values } from './case.js';

const DURATIONS = {
  accepts: ['0s', '1h30m', '30s1h', undefined],
  refuses: ['', '1d', '1.5h', '100ms', '-1s', '5', 'never'],
};
const DURATIONS_OR_NEVER = { ...DURATIONS, accepts: [...DURATIONS.accepts, 'Never', null] };
const NAMES = {
  accepts: ['a', 'A_b.c-d', 'example.com/a'],
  refuses: ['', '-a', 'a-', 'a/b/c', 'Example.com/a', 'a b', 'a\n'],
};

const LABEL_KEYS = {
  accepts: [
    'karpenter.sh/capacity-type',
    'node-role.kubernetes.io/a',
    'karpenter.sh.example.com/a',
    ...['ec2nodeclass', 'instance-cpu', 'placement-group-id'].map((name) => `karpenter.k8s.aws/${name}`),
  ],
  refuses: [
    'kubernetes.io/hostname',
    'karpenter.sh',
    'karpenter.sh/a',
    'a.karpenter.sh/capacity-type',
    'notkarpenter.sh/a',
    'karpenter.k8s.aws/instance-pods',
    'a.karpenter.k8s.aws/a',
  ],
};

const requirement = (operator: string, values?: string[], minValues?: number) => ({
  key: 'a',
  operator,
  values,
  minValues,
});
const NUMERIC = ['Gt', 'Gte', 'Lt', 'Lte'];
const TAINT = { key: 'a', effect: 'NoSchedule' };
const NODE = { requirements: [requirement('Exists')], taints: [TAINT], startupTaints: [TAINT] };

const TAINT_FIELDS = {
  key: required(NAMES),
  value: NAMES,
  effect: required(oneOf('NoSchedule', 'PreferNoSchedule', 'NoExecute')),
  timeAdded: TIMES,
};

const NODE_FIELDS: Record<string, Values> = {
  nodeClassRef: required(),
  'nodeClassRef.group': required({ accepts: ['eks.amazonaws.com'], refuses: ['', 'karpenter.k8s.aws/v1'] }),
  'nodeClassRef.kind': required({ accepts: ['NodeClass'], refuses: [''] }),
  'nodeClassRef.name': required({ refuses: [''] }),
  expireAfter: DURATIONS_OR_NEVER,
  terminationGracePeriod: { ...DURATIONS, refuses: [...DURATIONS.refuses, 'Never'] },
  ...under('taints.0', TAINT_FIELDS),
  ...under('startupTaints.0', TAINT_FIELDS),
  requirements: required({
    accepts: [[], times(100, () => requirement('Exists'))],
    refuses: [times(101, () => requirement('Exists'))],
  }),
  'requirements.0': {
    accepts: [
      requirement('In', ['a', 'b'], 2),
      requirement('In', ['not a label value', 'a'.repeat(64)]),
      requirement('NotIn', [], 2),
      requirement('DoesNotExist', ['a']),
      ...NUMERIC.map((operator) => requirement(operator, ['0'])),
    ],
    refuses: [
      requirement('In'),
      requirement('In', []),
      requirement('In', ['a'], 2),
      ...NUMERIC.flatMap((operator) => [undefined, [], ['-1'], ['a'], ['1', '2']].map((v) => requirement(operator, v))),
    ],
  },
  'requirements.0.key': required({
    accepts: [...NAMES.accepts, ...LABEL_KEYS.accepts, 'a'.repeat(316)],
    refuses: [...NAMES.refuses, ...LABEL_KEYS.refuses, 'a'.repeat(317)],
  }),
  'requirements.0.operator': required(oneOf('NotIn', 'Exists', 'DoesNotExist')),
  'requirements.0.minValues': between(1, 50),
};

const WINDOW = { nodes: '1', schedule: '@daily', duration: '1h' };
const pool = poolManifest(NODE, {}, { disruption: { consolidateAfter: '1m', budgets: [WINDOW] } });
const staticPool = poolManifest({}, {}, { replicas: 1 });

export const POOL_CASES = [
  ...vary(pool, under('spec.template.spec', NODE_FIELDS)),
  ...vary(pool, {
    spec: required(),
    'spec.template': required(),
    'spec.template.spec': required(),
    'spec.template.spec.requirements.0.key': { refuses: ['karpenter.sh/nodepool'] },
    'spec.template.metadata.labels': {
      accepts: [mapOf(100), ...LABEL_KEYS.accepts.map((key) => ({ [key]: 'a' })), { 'not a key': 'a' }],
      refuses: [mapOf(101), ...[...LABEL_KEYS.refuses, 'karpenter.sh/nodepool'].map((key) => ({ [key]: 'a' }))],
    },
    'spec.template.metadata.labels.a': {
      accepts: ['', 'A_b.c-d', 'a'.repeat(63)],
      refuses: ['a/b', '-', 1, 'a'.repeat(64)],
    },
    'spec.template.metadata.annotations.a': { accepts: ['any text'], refuses: [true] },
    'spec.limits': { accepts: [{}, null] },
    'spec.limits.cpu': QUANTITIES,
    'spec.weight': between(1, 100),
    'spec.replicas': { accepts: [0], refuses: [-1] },
    'spec.unknown': { accepts: ['is pruned'] },
    'spec.disruption': { accepts: [undefined, null, { consolidateAfter: 'Never' }], refuses: [{}] },
  }),
  ...vary(
    pool,
    under('spec.disruption', {
      consolidationPolicy: oneOf('WhenEmpty', 'WhenEmptyOrUnderutilized', 'Balanced'),
      consolidateAfter: required({ accepts: ['0s', '1h30m', 'Never'], refuses: DURATIONS.refuses }),
      budgets: { accepts: [undefined, [], [{}], times(50, () => WINDOW)], refuses: [times(51, () => WINDOW)] },
      'budgets.0.nodes': {
        accepts: [undefined, '0', '0%', '07%', '100%', '1000'],
        refuses: [5, '', '101%', '-1', '1.5%'],
      },
      'budgets.0.reasons': {
        accepts: [[], ['Underutilized', 'Empty', 'Drifted']],
        refuses: [['Expired'], ['Empty', 'Empty'], times(51, () => 'Empty')],
      },
      'budgets.0.schedule': required({
        accepts: ['0 4 * * 0', '@annually', '@midnight', '@hourly or so', '0 0 4 * * 0', 'a b c d e', 'a\nb c d e f'],
        refuses: ['', '@every 1h', '* * * *', ' * * * *', 'not @daily', '* * * * *\n'],
      }),
      'budgets.0.duration': required({
        accepts: ['10m', '164h', '1h30m', '1h0m0s', '1h0s'],
        refuses: ['30s', '0s', '30m1h', '1h30s', '1d', 'Never'],
      }),
    }),
  ),
  ...vary(staticPool, {
    'spec.limits': { accepts: [{}, { nodes: 3 }], refuses: [{ cpu: 3 }, { nodes: 3, cpu: 3 }] },
    'spec.weight': { refuses: [1] },
  }),
  ...varyByUpdate(staticPool, { 'spec.replicas': required({ accepts: [0, 5] }) }),
  ...varyByUpdate(pool, {
    'spec.replicas': { refuses: [1] },
    'spec.template.spec.nodeClassRef.group': { refuses: ['other'] },
    'spec.template.spec.nodeClassRef.kind': { refuses: ['Other'] },
    'spec.template.spec.nodeClassRef.name': { accepts: ['other'] },
  }),
  ...varyStatus(
    pool,
    {},
    {
      'conditions.0.reason': required({ refuses: [''] }),
      'conditions.0.message': required(),
      'conditions.1': { accepts: [{ ...CONDITION, type: 'Other' }], refuses: [CONDITION] },
      nodes: { accepts: [3], refuses: ['3'] },
      nodeClassObservedGeneration: { accepts: [3] },
      'resources.cpu': QUANTITIES,
    },
  ),
];

const claim = claimManifest(NODE);

export const CLAIM_CASES = [
  ...vary(claim, under('spec', NODE_FIELDS)),
  ...vary(claim, {
    spec: required(),
    'spec.requirements.0.key': { accepts: ['karpenter.sh/nodepool'] },
    'spec.resources': { accepts: [{}] },
    'spec.resources.requests.cpu': QUANTITIES,
  }),
  ...varyByUpdate(claim, {
    'spec.expireAfter': { accepts: ['720h'], refuses: ['1h'] },
    'spec.requirements': { refuses: [[]] },
    'metadata.labels.a': { accepts: ['b'] },
  }),
  ...varyStatus(
    claim,
    { providerID: 'aws:///us-east-1a/i-1', imageID: 'ami-1', nodeName: 'a' },
    {
      'conditions.0.reason': { accepts: ['', undefined] },
      'conditions.0.message': { accepts: [undefined] },
      'conditions.1': { refuses: [CONDITION] },
      'capacity.cpu': QUANTITIES,
      'allocatable.cpu': QUANTITIES,
      lastPodEventTime: TIMES,
    },
  ),
];
