// Whether a launch's disks, network interfaces and options suit its image and instance type.
import type { InstanceTypeInfo, RequestLaunchTemplateData } from '@aws-sdk/client-ec2';
import type { BlockDevice, Image } from '../account.js';
import { AwsError, checkRange, invalidCombination, required } from '../aws-error.js';
import { imageDevices } from './images.js';

export function blockDevicesOf(image: Image, { BlockDeviceMappings = [] }: RequestLaunchTemplateData): BlockDevice[] {
  const [root, ...others] = imageDevices(image);
  const devices = new Map([root, ...others].map((device) => [device.deviceName, device]));
  const refuse = (message: string): AwsError => new AwsError('InvalidBlockDeviceMapping', message);
  const mapped = new Set<string>();
  for (const { DeviceName, Ebs } of BlockDeviceMappings) {
    const deviceName = required(DeviceName, 'DeviceName');
    if (mapped.has(deviceName))
      throw refuse(`The device '${deviceName}' is used in more than one block-device mapping`);
    mapped.add(deviceName);
    if (!Ebs) continue;
    const { VolumeType: volumeType = 'gp2', Encrypted: encrypted = false } = Ebs;
    // No snapshots are simulated, so any that is named counts as 8 GiB.
    const sizeGiB = Ebs.VolumeSize ?? devices.get(deviceName)?.sizeGiB ?? (Ebs.SnapshotId ? 8 : undefined);
    if (sizeGiB === undefined) throw refuse(`The device '${deviceName}' needs a volume size or a snapshot`);
    if (deviceName === root.deviceName && sizeGiB < root.sizeGiB) {
      throw refuse(
        `Volume of size ${sizeGiB}GB is smaller than the image's snapshot, expect size >= ${root.sizeGiB}GB`,
      );
    }
    if (Ebs.Iops !== undefined && !['io1', 'io2', 'gp3'].includes(volumeType)) {
      throw invalidCombination(`The parameter iops is not supported for ${volumeType} volumes.`);
    }
    if (volumeType.startsWith('io')) required(Ebs.Iops, 'iops');
    if (Ebs.Throughput !== undefined && volumeType !== 'gp3') {
      throw invalidCombination(`The parameter throughput is not supported for ${volumeType} volumes.`);
    }
    if (Ebs.KmsKeyId && !encrypted) throw invalidCombination('The parameter KmsKeyId needs Encrypted to be set.');
    devices.set(deviceName, { deviceName, sizeGiB, volumeType, encrypted });
  }
  return [...devices.values()];
}

function checkInterfaces(type: InstanceTypeInfo, data: RequestLaunchTemplateData): void {
  const { NetworkInterfaces: interfaces, SecurityGroupIds } = data;
  if (!interfaces) return;
  const { MaximumNetworkCards = 1, MaximumNetworkInterfaces = 1, EfaInfo } = type.NetworkInfo ?? {};
  if (SecurityGroupIds) {
    throw invalidCombination(
      'Network interfaces and instance-level security groups may not be specified on the same request',
    );
  }
  if (interfaces.length > MaximumNetworkInterfaces) {
    throw new AwsError(
      'AttachmentLimitExceeded',
      `Interface count ${interfaces.length} exceeds the limit for ${type.InstanceType}`,
    );
  }
  if (interfaces.length > 1 && interfaces.some(({ AssociatePublicIpAddress }) => AssociatePublicIpAddress)) {
    throw invalidCombination(
      'The associatePublicIPAddress parameter cannot be specified with multiple network interfaces.',
    );
  }
  const efas = interfaces.filter(({ InterfaceType }) => InterfaceType?.startsWith('efa')).length;
  if (efas > (EfaInfo?.MaximumEfaInterfaces ?? 0)) {
    throw invalidCombination(`${type.InstanceType} does not support ${efas} EFA interfaces.`);
  }
  const slots = new Map<string, string | undefined>();
  for (const { NetworkCardIndex = 0, DeviceIndex, InterfaceType, ConnectionTrackingSpecification } of interfaces) {
    checkRange('NetworkCardIndex', NetworkCardIndex, 0, MaximumNetworkCards - 1);
    const slot = `${NetworkCardIndex}/${required(DeviceIndex, 'DeviceIndex')}`;
    if (slots.has(slot)) throw invalidCombination('Each network interface requires a unique device index.');
    slots.set(slot, InterfaceType);
    if (ConnectionTrackingSpecification && type.Hypervisor === 'xen') {
      throw invalidCombination(`${type.InstanceType} does not support connection tracking timeouts.`);
    }
  }
  if (!slots.has('0/0') || slots.get('0/0') === 'efa-only') {
    throw invalidCombination('The primary network interface must be given, and cannot be efa-only.');
  }
}

export function checkHardware(type: InstanceTypeInfo, image: Image, data: RequestLaunchTemplateData): void {
  const { SupportedArchitectures: architectures = [], SupportedFeatures = [] } = type.ProcessorInfo ?? {};
  if (!architectures.includes(image.architecture)) {
    throw new AwsError(
      'InvalidParameterValue',
      `The architecture '${architectures.join()}' of the specified instance type does not match the architecture ` +
        `'${image.architecture}' of the specified AMI.`,
    );
  }
  if (data.EnclaveOptions?.Enabled && type.NitroEnclavesSupport !== 'supported') {
    throw invalidCombination(`${type.InstanceType} does not support Nitro Enclaves.`);
  }
  if (data.CpuOptions?.NestedVirtualization === 'enabled' && !SupportedFeatures.includes('nested-virtualization')) {
    throw invalidCombination(`${type.InstanceType} does not support nested virtualization.`);
  }
  checkInterfaces(type, data);
}
