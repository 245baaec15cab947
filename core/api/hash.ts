// Each record below mirrors a Go struct of Karpenter's. `x || undefined` marks a field that is no pointer there, and
// is therefore left out when it is zero.
import { parseDuration } from './duration.js';
import { bool, hashBytes, int32, int64, list, littleEndian, map, record, set, string } from './hashstructure.js';
import type { Hash } from './hashstructure.js';
import { amiFamilyOf, type BlockDeviceMapping, type EC2NodeClass, type KubeletConfiguration } from './nodeclass.js';
import type { NodePool } from './nodepool.js';
import type { Taint } from './taint.js';

export const NODEPOOL_HASH_VERSION = 'v3';
export const NODECLASS_HASH_VERSION = 'v5';

const SECONDS_FROM_YEAR_1_TO_1970 = 62_135_596_800;

/** Changes when the pool's existing nodes no longer match its template. Requirements are compared, not hashed. */
export function nodePoolHash(pool: Pick<NodePool, 'spec'>): string {
  const { metadata: { labels, annotations } = {}, spec } = pool.spec.template;
  const { kind, name, group } = spec.nodeClassRef;
  const expireAfterNs = nanoseconds(spec.expireAfter);
  return record('NodeClaimTemplate', {
    ObjectMeta: (labels ?? annotations) && record('ObjectMeta', { Labels: map(labels), Annotations: map(annotations) }),
    Spec: record('NodeClaimTemplateSpec', {
      Taints: list(spec.taints, taintHash),
      StartupTaints: list(spec.startupTaints, taintHash),
      NodeClassRef: record('NodeClassReference', { Kind: string(kind), Name: string(name), Group: string(group) }),
      TerminationGracePeriod: durationHash(spec.terminationGracePeriod),
      ExpireAfter:
        expireAfterNs === undefined ? undefined : record('NillableDuration', { Duration: int64(expireAfterNs) }),
    }),
  }).toString();
}

/** Changes when the class's existing nodes no longer match it. What its selectors find is compared, not hashed. */
export function nodeClassHash(nodeClass: Pick<EC2NodeClass, 'spec'>, caBundleBase64: string): string {
  const { spec } = nodeClass;
  const { placementGroupSelector: placement, metadataOptions, connectionTracking: tracking, cpuOptions } = spec;
  const specHash = record('EC2NodeClassSpec', {
    PlacementGroupSelector:
      placement && record('PlacementGroupSelector', { Name: string(placement.name), ID: string(placement.id) }),
    AssociatePublicIPAddress: bool(spec.associatePublicIPAddress),
    UserData: string(spec.userData),
    Role: string(spec.role || undefined),
    InstanceProfile: string(spec.instanceProfile),
    Tags: map(spec.tags),
    Kubelet: spec.kubelet && kubeletHash(spec.kubelet),
    BlockDeviceMappings: list(spec.blockDeviceMappings, blockDeviceHash),
    InstanceStorePolicy: string(spec.instanceStorePolicy),
    NetworkInterfaces: list(spec.networkInterfaces, ({ networkCardIndex, deviceIndex, interfaceType }) =>
      record('NetworkInterface', {
        NetworkCardIndex: int32(networkCardIndex || undefined),
        DeviceIndex: int32(deviceIndex || undefined),
        InterfaceType: string(interfaceType),
      }),
    ),
    DetailedMonitoring: bool(spec.detailedMonitoring),
    MetadataOptions: record('MetadataOptions', {
      HTTPEndpoint: string(metadataOptions.httpEndpoint),
      HTTPProtocolIPv6: string(metadataOptions.httpProtocolIPv6),
      HTTPPutResponseHopLimit: int64(metadataOptions.httpPutResponseHopLimit),
      HTTPTokens: string(metadataOptions.httpTokens),
    }),
    ConnectionTracking:
      tracking &&
      record('ConnectionTracking', {
        TCPEstablishedTimeout: int32(tracking.tcpEstablishedTimeout),
        UDPStreamTimeout: int32(tracking.udpStreamTimeout),
        UDPTimeout: int32(tracking.udpTimeout),
      }),
    Context: string(spec.context),
    CPUOptions: cpuOptions && record('CPUOptions', { NestedVirtualization: string(cpuOptions.nestedVirtualization) }),
  });
  return set([specHash, string(amiFamilyOf(nodeClass)), string(caBundleBase64)]).toString();
}

function nanoseconds(duration: string | undefined): bigint | undefined {
  const durationMs = parseDuration(duration);
  return durationMs === undefined ? undefined : BigInt(Math.round(durationMs)) * 1_000_000n;
}

function durationHash(duration: string | undefined): Hash {
  return duration === undefined
    ? undefined
    : record('Duration', { Duration: int64(nanoseconds(duration) || undefined) });
}

function taintHash({ key, value, effect, timeAdded }: Taint): Hash {
  return record('Taint', {
    Key: string(key),
    Value: string(value || undefined),
    Effect: string(effect),
    TimeAdded: timeAdded ? record('Time', { Time: timeHash(timeAdded) }) : undefined,
  });
}

/** Go's binary form of a time: a version, then seconds, nanoseconds and the zone's offset, each big-endian. */
function timeHash(timestamp: string): Hash {
  const seconds = Math.floor(Date.parse(timestamp) / 1000 || 0) + SECONDS_FROM_YEAR_1_TO_1970;
  return hashBytes([1, ...littleEndian(seconds, 8).reverse(), 0, 0, 0, 0, 0, 0]);
}

function kubeletHash(kubelet: KubeletConfiguration): Hash {
  return record('KubeletConfiguration', {
    ClusterDNS: list(kubelet.clusterDNS, string),
    MaxPods: int32(kubelet.maxPods),
    PodsPerCore: int32(kubelet.podsPerCore),
    SystemReserved: map(kubelet.systemReserved),
    KubeReserved: map(kubelet.kubeReserved),
    EvictionHard: map(kubelet.evictionHard),
    EvictionSoft: map(kubelet.evictionSoft),
    EvictionSoftGracePeriod: map(kubelet.evictionSoftGracePeriod, durationHash),
    EvictionMaxPodGracePeriod: int32(kubelet.evictionMaxPodGracePeriod),
    ImageGCHighThresholdPercent: int32(kubelet.imageGCHighThresholdPercent),
    ImageGCLowThresholdPercent: int32(kubelet.imageGCLowThresholdPercent),
    CPUCFSQuota: bool(kubelet.cpuCFSQuota),
  });
}

function blockDeviceHash({ deviceName, ebs, rootVolume }: BlockDeviceMapping): Hash {
  return record('BlockDeviceMapping', {
    DeviceName: string(deviceName),
    EBS:
      ebs &&
      record('BlockDevice', {
        DeleteOnTermination: bool(ebs.deleteOnTermination),
        Encrypted: bool(ebs.encrypted),
        IOPS: int64(ebs.iops),
        KMSKeyID: string(ebs.kmsKeyID),
        SnapshotID: string(ebs.snapshotID),
        Throughput: int64(ebs.throughput),
        VolumeInitializationRate: int32(ebs.volumeInitializationRate),
        VolumeSize: string(ebs.volumeSize && canonicalVolumeSize(ebs.volumeSize)),
        VolumeType: string(ebs.volumeType),
      }),
    RootVolume: bool(rootVolume || undefined),
  });
}

/** Kubernetes prints a quantity in the largest unit that keeps it whole: 2048Gi is 2Ti, and 2000G is 2T. */
function canonicalVolumeSize(size: string): string {
  const [step, larger] = size.endsWith('i') ? [1024, 'Ti'] : [1000, 'T'];
  const amount = Number.parseInt(size);
  return size.includes('G') && amount % step === 0 ? `${amount / step}${larger}` : size;
}
