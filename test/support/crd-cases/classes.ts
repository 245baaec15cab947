import { classManifest } from '../api-objects.js';
import { between, CONDITION, COUNTS, mapOf, oneOf, required, times, TIMES, under } from './case.js';
import { vary, varyByUpdate, varyStatus, type Values } from './case.js';

const FAMILIES = ['AL2', 'AL2023', 'Bottlerocket', 'Windows2019', 'Windows2022', 'Windows2025'];
const SWITCH = oneOf('enabled', 'disabled');
const FLAG = { accepts: [true, false], refuses: ['true'] };
const tags = { a: 'b' };

/** What holds for every list of selector terms, and then the lists that are particular to this one. */
function termLists(field: string, { accepts = [], refuses = [] }: Values): Record<string, Values> {
  return {
    [field]: {
      accepts: [times(30, () => ({ tags })), [{ tags: {} }], [{ tags: mapOf(20) }], ...accepts],
      refuses: [
        ...[[], [{}], [{ tags }, {}], times(31, () => ({ tags }))],
        ...[mapOf(21), { '': 'b' }, { a: '' }].map((faulty) => [{ tags: faulty }]),
        ...refuses,
      ],
    },
  };
}

const eachAlone = (...terms: object[]) => terms.map((term) => [term]);

const SELECTORS = {
  ...termLists('subnetSelectorTerms', {
    accepts: [[{ id: 'my subnet-1!' }], [{ id: 'subnet-1', tags }, { tags }]],
    refuses: [undefined, ...eachAlone({ id: 'subnet-' }, { id: 'subnet-1', tags })],
  }),
  ...termLists('securityGroupSelectorTerms', {
    accepts: [[{ name: 'a' }], [{ id: 'sg-1', name: 'a' }, { tags }]],
    refuses: [
      undefined,
      ...eachAlone({ id: 'SG-1' }, { id: 'sg-1', tags }, { id: 'sg-1', name: 'a' }, { name: 'a', tags }),
    ],
  }),
  ...termLists('amiSelectorTerms', {
    accepts: [
      ...eachAlone({ id: 'ami-1', ssmParameter: 'a' }, { name: 'a', owner: 'self', tags }, { ssmParameter: 'a' }),
      [{ alias: 'al2@latest', ssmParameter: 'a' }],
    ],
    refuses: [
      undefined,
      ...eachAlone({ id: 'ami' }, { owner: 'self' }, { id: 'ami-1', alias: 'al2@latest' }),
      ...[{ name: 'a' }, { owner: 'self' }, { tags }].flatMap((other) => [
        [{ id: 'ami-1', ...other }, { tags }],
        [{ alias: 'al2@latest', ...other }],
      ]),
      [{ alias: 'al2@latest' }, { tags }],
    ],
  }),
  ...termLists('capacityReservationSelectorTerms', {
    accepts: [
      ...eachAlone({ id: 'cr-1' }, { instanceMatchCriteria: 'open' }, { tags, ownerID: '123456789012' }),
      [{ id: 'cr-1', tags }, { instanceMatchCriteria: 'targeted' }],
    ],
    refuses: [
      ...eachAlone(
        { id: 'my cr-1' },
        { ownerID: '123456789012' },
        { tags, ownerID: '1' },
        { instanceMatchCriteria: 'a' },
      ),
      ...[{ tags }, { ownerID: '123456789012' }, { instanceMatchCriteria: 'open' }].map((other) => [
        { id: 'cr-1', ...other },
      ]),
    ],
  }),
  placementGroupSelector: {
    accepts: [{ id: 'pg-1' }, { name: 'a' }],
    refuses: [{}, { id: 'a' }, { name: '' }, { id: 'pg-1', name: 'a' }],
  },
};

const nic = (networkCardIndex: number, deviceIndex: number, interfaceType = 'interface') => ({
  networkCardIndex,
  deviceIndex,
  interfaceType,
});
const DISK = { deviceName: '/dev/xvda', ebs: { volumeSize: '1Gi', snapshotID: 'snap-1' } };
const ROOT = { rootVolume: true };

const DEVICES = {
  blockDeviceMappings: {
    accepts: [[], [ROOT, { rootVolume: false }, {}], times(50, () => DISK)],
    refuses: [[ROOT, ROOT], times(51, () => DISK)],
  },
  'blockDeviceMappings.0.ebs': {
    accepts: [{ snapshotID: '' }, { volumeSize: '1G', iops: 0, throughput: 1, encrypted: true, kmsKeyID: 'a' }],
    refuses: [
      {},
      ...[undefined, ''].map((snapshotID) => ({ volumeSize: '1G', volumeInitializationRate: 100, snapshotID })),
    ],
  },
  ...under('blockDeviceMappings.0.ebs', {
    volumeSize: {
      accepts: ['9999Gi', '58999Gi', '59000Gi', '64000G', '17Ti', '58Ti', '64T', 'Ti', 'T'],
      refuses: [20, '20', '0Gi', '01Gi', '1.5Gi', '100Mi', 'Gi', '59001Gi', '64001G', '18Ti', '59Ti', '65T'],
    },
    volumeType: oneOf('standard', 'io1', 'io2', 'gp2', 'gp3', 'sc1', 'st1'),
    volumeInitializationRate: between(100, 300),
    deleteOnTermination: FLAG,
  }),
  networkInterfaces: {
    accepts: [[], [nic(0, 0), nic(0, 1, 'efa-only'), nic(1, 0, 'efa-only')], times(150, (index) => nic(0, index))],
    refuses: [
      ...eachAlone(nic(0, 1), nic(1, 0), nic(0, 0, 'efa-only')),
      [nic(0, 0), nic(0, 0)],
      [nic(0, 0), nic(1, 0, 'efa-only'), nic(1, 1, 'efa-only')],
      times(151, (index) => nic(0, index)),
    ],
  },
  ...under('networkInterfaces.1', {
    networkCardIndex: required(COUNTS),
    deviceIndex: required(COUNTS),
    interfaceType: required(oneOf('interface', 'efa-only')),
  }),
  connectionTracking: { refuses: [{}] },
  'connectionTracking.tcpEstablishedTimeout': between(60, 432000),
  'connectionTracking.udpStreamTimeout': between(60, 180),
  'connectionTracking.udpTimeout': between(30, 60),
};

const SIGNALS = ['memory', 'pid', 'nodefs', 'imagefs']
  .map((name) => `${name}.available`)
  .concat('nodefs.inodesFree', 'imagefs.inodesFree');
const THRESHOLDS = {
  accepts: ['', '0%', '99.99%', '100%', '100.00%', '1Gi', '-1'],
  refuses: ['101%', '100.1%', '1.234%', '1GB'],
};
const hard = (value: string, signal = 'pid.available') => ({ evictionHard: { [signal]: value } });
const soft = (value: string, signal = 'pid.available') => ({
  evictionSoft: { [signal]: value },
  evictionSoftGracePeriod: { [signal]: 'any text' },
});
const imageGc = (imageGCLowThresholdPercent: number, imageGCHighThresholdPercent: number) => ({
  imageGCLowThresholdPercent,
  imageGCHighThresholdPercent,
});
const RESERVED = {
  accepts: [{ cpu: '100m', memory: '1Gi', 'ephemeral-storage': '+1G', pid: '1e3' }],
  refuses: [{ gpu: '1' }, { cpu: '-1' }, { cpu: 1 }, { memory: '10%' }],
};

const KUBELET = {
  kubelet: {
    accepts: [
      ...[{}, imageGc(1, 2), { evictionSoft: {} }, { evictionSoftGracePeriod: {} }],
      ...[hard, soft].flatMap((of) => [...THRESHOLDS.accepts.map((v) => of(v)), ...SIGNALS.map((s) => of('1%', s))]),
    ],
    refuses: [
      imageGc(2, 2),
      ...[hard, soft].flatMap((of) => [...THRESHOLDS.refuses.map((v) => of(v)), of('1%', 'other')]),
      ...[undefined, {}].flatMap((none) => [
        { ...soft('1%'), evictionSoft: none },
        { ...soft('1%'), evictionSoftGracePeriod: none },
      ]),
    ],
  },
  ...under('kubelet', {
    clusterDNS: { accepts: [['10.0.0.10']], refuses: ['10.0.0.10'] },
    maxPods: COUNTS,
    podsPerCore: COUNTS,
    evictionMaxPodGracePeriod: { accepts: [-1, 60], refuses: [0.5] },
    imageGCHighThresholdPercent: between(0, 100),
    imageGCLowThresholdPercent: between(0, 100),
    cpuCFSQuota: FLAG,
    kubeReserved: RESERVED,
    systemReserved: RESERVED,
  }),
};

const SETTINGS = {
  role: required({ refuses: [''] }),
  instanceProfile: { refuses: ['beside a role'] },
  tags: {
    accepts: [{ a: '' }, mapOf(60), { 'karpenter.sh/discovery': 'a' }],
    refuses: [
      ...['', 'eks:eks-cluster-name', 'kubernetes.io/cluster/a', 'kubernetes.io/clusters'],
      ...['karpenter.sh/nodepool', 'karpenter.sh/nodeclaim', 'karpenter.k8s.aws/ec2nodeclass'],
    ].map((key) => ({ [key]: 'a' })),
  },
  metadataOptions: { accepts: [undefined, null, {}] },
  'metadataOptions.httpEndpoint': SWITCH,
  'metadataOptions.httpProtocolIPv6': SWITCH,
  'metadataOptions.httpPutResponseHopLimit': between(1, 64),
  'metadataOptions.httpTokens': oneOf('required', 'optional'),
  'cpuOptions.nestedVirtualization': SWITCH,
  instanceStorePolicy: oneOf('RAID0'),
  ipPrefixCount: COUNTS,
  associatePublicIPAddress: FLAG,
  detailedMonitoring: FLAG,
  userData: { accepts: ['#!/bin/sh\n', ''] },
  context: { accepts: ['a'] },
};

const custom = classManifest({
  amiFamily: 'Custom',
  blockDeviceMappings: [DISK],
  networkInterfaces: [nic(0, 0), nic(1, 1)],
});

const STATUS = {
  amis: [{ id: 'ami-1', name: 'a', deprecated: false, requirements: [{ key: 'a', operator: 'Any', values: ['b'] }] }],
  subnets: [{ id: 'subnet-1', zone: 'a', zoneID: 'b' }],
  securityGroups: [{ id: 'sg-1', name: 'a' }],
  capacityReservations: [
    { id: 'cr-1', ownerID: '123456789012', instanceMatchCriteria: 'open', availabilityZone: 'a', instanceType: 'b' },
  ],
  instanceProfile: 'a',
};

export const CLASS_CASES = [
  ...vary(custom, under('spec', { ...SELECTORS, ...DEVICES, ...KUBELET, ...SETTINGS })),
  ...vary(classManifest(), {
    spec: { accepts: [undefined], refuses: [{}] },
    'spec.amiSelectorTerms.0.alias': {
      accepts: ['al2023@v20260101', 'bottlerocket@v1.2.3', 'al2@a@b', 'windows2022@latest@a', `al2@${'a'.repeat(26)}`],
      refuses: [
        ...['al2', 'al2@', '@latest', 'AL2@latest', 'ubuntu@latest', 'windows@latest', `al2@${'a'.repeat(27)}`],
        ...['2019', '2022', '2025'].map((year) => `windows${year}@v1`),
      ],
    },
  }),
  ...FAMILIES.flatMap((family) =>
    vary(classManifest({ amiSelectorTerms: [{ alias: `${family.toLowerCase()}@latest` }] }), {
      'spec.amiFamily': {
        accepts: [undefined, family, 'Custom'],
        refuses: FAMILIES.filter((other) => other !== family),
      },
    }),
  ),
  ...vary(classManifest({ amiSelectorTerms: [{ id: 'ami-1' }] }), {
    'spec.amiFamily': required(oneOf(...FAMILIES, 'Custom')),
  }),
  ...vary(classManifest({ role: undefined }), { 'spec.instanceProfile': { accepts: ['a'], refuses: [''] } }),
  ...varyByUpdate(custom, {
    'spec.role': { accepts: ['other'] },
    spec: { accepts: [classManifest({ role: undefined, instanceProfile: 'a' }).spec] },
  }),
  ...varyStatus(custom, STATUS, {
    'conditions.0.reason': required({ refuses: [''] }),
    'conditions.0.message': required(),
    'conditions.1': { accepts: [CONDITION] },
    ...under('amis.0', { id: required(), requirements: required({ accepts: [[]] }) }),
    ...under('amis.0.requirements.0', { key: required(), operator: required() }),
    ...under('subnets.0', { id: required(), zone: required() }),
    'securityGroups.0.id': required(),
    ...under('capacityReservations.0', {
      id: required({ refuses: ['a'] }),
      ownerID: required({ refuses: ['1'] }),
      instanceMatchCriteria: required(oneOf('open', 'targeted')),
      availabilityZone: required(),
      instanceType: required(),
      endTime: TIMES,
      interruptible: FLAG,
      reservationType: oneOf('default', 'capacity-block'),
      state: oneOf('active', 'expiring'),
    }),
  }),
];
