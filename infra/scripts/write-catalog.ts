// Cuts a whole region's catalog down to the one that ships: tsx infra/scripts/write-catalog.ts FULL_CATALOG
import { writeFile } from 'node:fs/promises';
import { readCatalog, shippedCatalogPath } from '../sandbox/catalog.js';

const SOURCE =
  'DescribeInstanceTypes records as moto 5.1.22 ships them, with the on-demand prices of 2026-07-20 from ' +
  'aws/karpenter-provider-aws; both Apache-2.0.';

const FAMILIES = new Set(
  [
    'c4 c5 c5a c5d c6a c6g c6i c7g c7i',
    'm4 m5 m5d m6a m6g m6gd m6i m7g m7i m7i-flex',
    'r5 r5d r6a r6g r6i r7g',
    't3 t3a t4g a1 i4i',
    'g4ad g4dn g5 g5g g6 p4d p5 inf1 inf2 trn1',
  ].flatMap((line) => line.split(' ')),
);

/** Fields, at any depth, on which no label, capacity or launch depends. */
const UNUSED_FIELDS = new Set(
  [
    'AutoRecoverySupported DedicatedHostsSupported FreeTierEligible HibernationSupported NitroTpmInfo NitroTpmSupport',
    'PhcSupport RebootMigrationSupport SupportedBootModes SupportedRootDeviceTypes ValidCores ValidThreadsPerCore',
    'BaselineBandwidthInMbps BaselineIops BaselineThroughputInMBps MaximumIops MaximumThroughputInMBps EbsCards',
    'EncryptionSupport EnaSrdSupported FlexibleEnaQueuesSupport SecondaryNetworkSupported BandwidthWeightings',
    'DefaultEnaQueueCountPerInterface MaximumEnaQueueCount MaximumEnaQueueCountPerInterface',
    'AdditionalFlexibleNetworkInterfaces GpuPartitionSize LogicalGpuCount Workloads',
  ].flatMap((line) => line.split(' ')),
);

const [fullCatalogPath] = process.argv.slice(2);
if (!fullCatalogPath) {
  console.error('usage: tsx infra/scripts/write-catalog.ts FULL_CATALOG');
  process.exit(2);
}

const { region, onDemandPrices, instanceTypes } = await readCatalog(fullCatalogPath);
const isKept = (name = ''): boolean => FAMILIES.has(name.split('.')[0] ?? '');
const prices = Object.entries(onDemandPrices)
  .filter(([name]) => isKept(name))
  .map(([name, price]) => `"${name}":${price}`);
const records = instanceTypes
  .filter(({ InstanceType }) => isKept(InstanceType))
  .map(({ InstanceType, ...rest }) =>
    JSON.stringify({ InstanceType, ...rest }, (key, value: unknown) => (UNUSED_FIELDS.has(key) ? undefined : value)),
  );

await writeFile(
  shippedCatalogPath,
  `{"source":"${SOURCE}",
"region":"${region}",
"onDemandPrices":{\n${prices.join(',\n')}\n},
"instanceTypes":[\n${records.join(',\n')}\n]}
`,
);
console.log(`wrote ${records.length} instance types to ${shippedCatalogPath}`);
