import type { AmiFamily, BlockDeviceMapping, EC2NodeClass } from '../api/nodeclass.js';
import { amiFamilyOf } from '../api/nodeclass.js';

/** What differs between AMI families, user data aside. */
export interface FamilyTraits {
  defaultDisks: BlockDeviceMapping[];
  /** The device that holds the kubelet's data. */
  dataDevice?: string;
  honoursPodsPerCore: boolean;
  /** Whether memory is reserved for as many pods as the interfaces could hold, whatever `maxPods` says. */
  reservesForEniPods: boolean;
  windowsBuild?: string;
}

const disk = (deviceName: string, volumeSize: string): BlockDeviceMapping => ({
  deviceName,
  ebs: { encrypted: true, volumeType: 'gp3', volumeSize },
});

const AMAZON_LINUX: FamilyTraits = {
  defaultDisks: [disk('/dev/xvda', '20Gi')],
  dataDevice: '/dev/xvda',
  honoursPodsPerCore: true,
  reservesForEniPods: true,
};

const windows = (windowsBuild: string): FamilyTraits => ({
  defaultDisks: [disk('/dev/sda1', '50Gi')],
  dataDevice: '/dev/sda1',
  honoursPodsPerCore: true,
  reservesForEniPods: false,
  windowsBuild,
});

export const FAMILY_TRAITS: Record<AmiFamily, FamilyTraits> = {
  AL2: AMAZON_LINUX,
  AL2023: AMAZON_LINUX,
  Bottlerocket: {
    defaultDisks: [disk('/dev/xvda', '4Gi'), disk('/dev/xvdb', '20Gi')],
    dataDevice: '/dev/xvdb',
    honoursPodsPerCore: false,
    reservesForEniPods: false,
  },
  Windows2019: windows('10.0.17763'),
  Windows2022: windows('10.0.20348'),
  Windows2025: windows('10.0.26100'),
  Custom: { defaultDisks: [], honoursPodsPerCore: true, reservesForEniPods: true },
};

export function traitsOf(nodeClass: EC2NodeClass): FamilyTraits {
  return FAMILY_TRAITS[amiFamilyOf(nodeClass)];
}

export function disksOf(nodeClass: EC2NodeClass): BlockDeviceMapping[] {
  const { blockDeviceMappings } = nodeClass.spec;
  return blockDeviceMappings?.length ? blockDeviceMappings : traitsOf(nodeClass).defaultDisks;
}
