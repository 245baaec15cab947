import type { InstanceTypeInfo } from '@aws-sdk/client-ec2';
import { amiFamilyOf, type EC2NodeClass } from '../api/nodeclass.js';
import { efaOnlyInterfaces } from './capacity.js';

export interface PlacementGroup {
  id: string;
  strategy: string;
  /** 0 unless the strategy is `partition`. */
  partitions: number;
}

/** Whether the type has the hardware that the class asks for. */
export function suitsClass(record: InstanceTypeInfo, nodeClass: EC2NodeClass, group?: PlacementGroup): boolean {
  const { connectionTracking, cpuOptions } = nodeClass.spec;
  const features: string[] = record.ProcessorInfo?.SupportedFeatures ?? [];
  const strategies: string[] = record.PlacementGroupInfo?.SupportedStrategies ?? [];
  // AL2023 is built for a later instruction set than the first Graviton's.
  if (amiFamilyOf(nodeClass) === 'AL2023' && record.InstanceType?.startsWith('a1.')) return false;
  if (connectionTracking && record.Hypervisor !== 'nitro') return false;
  if (cpuOptions?.nestedVirtualization === 'enabled' && !features.includes('nested-virtualization')) return false;
  if (group && !strategies.includes(group.strategy)) return false;
  return takesInterfaces(record, nodeClass);
}

function takesInterfaces({ NetworkInfo: network }: InstanceTypeInfo, nodeClass: EC2NodeClass): boolean {
  if (efaOnlyInterfaces(nodeClass).length > (network?.EfaInfo?.MaximumEfaInterfaces ?? 0)) return false;
  return (nodeClass.spec.networkInterfaces ?? []).every(({ networkCardIndex, deviceIndex }) => {
    const card = network?.NetworkCards?.find(({ NetworkCardIndex }) => NetworkCardIndex === networkCardIndex);
    return network?.EnaSupport !== 'unsupported' && deviceIndex < (card?.MaximumNetworkInterfaces ?? 0);
  });
}
