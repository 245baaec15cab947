// The disks and network interfaces that an EC2NodeClass gives an instance.
import { z } from 'zod';
import { needsAnyOf, rules } from './cel.js';
import { integer, whole } from './fields.js';

/** The sizes that Karpenter takes in each unit, up to about EBS's 64 TB. Its gaps in Ti and its bare units included. */
const VOLUME_SIZES = {
  Gi: '[1-9][0-9]{0,3}|[1-4][0-9]{4}|5[0-8][0-9]{3}|59000',
  G: '[1-9][0-9]{0,3}|[1-5][0-9]{4}|6[0-3][0-9]{3}|64000',
  Ti: '[1-9]?|[1-5][0-7]|58',
  T: '[1-9]?|[1-5][0-9]|6[0-4]',
};
const VOLUME_SIZE = Object.entries(VOLUME_SIZES).map(([unit, sizes]) => `(${sizes})${unit}`);

const ebs = z
  .object({
    volumeSize: z.string().regex(whole(VOLUME_SIZE.join('|')), 'expected a size in Gi, G, Ti or T, up to 64T'),
    volumeType: z.enum(['standard', 'io1', 'io2', 'gp2', 'gp3', 'sc1', 'st1']),
    iops: integer('int64'),
    throughput: integer('int64').describe('In MiB/s.'),
    encrypted: z.boolean(),
    kmsKeyID: z.string(),
    deleteOnTermination: z.boolean(),
    snapshotID: z.string(),
    volumeInitializationRate: integer('int32').min(100).max(300).describe('How fast the snapshot loads, in MiB/s.'),
  })
  .partial()
  .meta(
    rules(needsAnyOf('snapshotID', 'volumeSize'), {
      rule: 'has(self.volumeInitializationRate) ? has(self.snapshotID) && size(self.snapshotID) > 0 : true',
      message: 'volumeInitializationRate needs a snapshotID',
    }),
  );

const blockDeviceMapping = z
  .object({ deviceName: z.string(), ebs, rootVolume: z.boolean().describe("Whether it holds the kubelet's data.") })
  .partial();
export type BlockDeviceMapping = z.infer<typeof blockDeviceMapping>;

export const blockDeviceMappings = z
  .array(blockDeviceMapping)
  .max(50)
  .meta(
    rules({
      rule: 'size(self.filter(disk, has(disk.rootVolume) && disk.rootVolume)) < 2',
      message: 'only one device can be the rootVolume',
    }),
  );

const aloneOnCard = (alike: string): string =>
  `self.exists_one(other, other.networkCardIndex == nic.networkCardIndex && ${alike})`;

export const networkInterfaces = z
  .array(
    z.object({
      networkCardIndex: integer('int32').min(0),
      deviceIndex: integer('int32').min(0),
      interfaceType: z.enum(['interface', 'efa-only']),
    }),
  )
  .max(150)
  .meta(
    rules(
      {
        rule:
          'size(self) == 0 || ' +
          "self.exists(nic, nic.networkCardIndex == 0 && nic.deviceIndex == 0 && nic.interfaceType == 'interface')",
        message: 'device 0 of card 0 must be listed, with the type interface',
      },
      {
        rule: `self.all(nic, ${aloneOnCard('other.deviceIndex == nic.deviceIndex')})`,
        message: 'a device of a card can be listed only once',
      },
      {
        rule: `self.all(nic, nic.interfaceType != 'efa-only' || ${aloneOnCard("other.interfaceType == 'efa-only'")})`,
        message: 'a card can have only one efa-only interface',
      },
    ),
  );

export const connectionTracking = z
  .object({
    tcpEstablishedTimeout: integer('int32').min(60).max(432000),
    udpStreamTimeout: integer('int32').min(60).max(180),
    udpTimeout: integer('int32').min(30).max(60),
  })
  .partial()
  .meta(rules(needsAnyOf('tcpEstablishedTimeout', 'udpStreamTimeout', 'udpTimeout')));
