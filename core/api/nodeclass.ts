import { z } from 'zod';
import { ALIASED_FAMILIES, AMI_FAMILIES, familyOfAlias, type AmiFamily } from './ami-family.js';
import { needsExactlyOneOf, NOT_EMPTY, rules, type Rule } from './cel.js';
import { ATOMIC_LIST, fullCondition, integer, timestamp, withoutNulls } from './fields.js';
import { blockDeviceMappings, connectionTracking, networkInterfaces } from './instance-devices.js';
import { kubeletSchema } from './kubelet.js';
import { objectMetaSchema, stringMapSchema } from './metadata.js';
import * as selectors from './selector-terms.js';

export type { AmiFamily } from './ami-family.js';
export type { BlockDeviceMapping } from './instance-devices.js';
export type { KubeletConfiguration } from './kubelet.js';

const toggle = z.enum(['enabled', 'disabled']);

const metadataOptions = z.object({
  httpEndpoint: toggle.default('enabled'),
  httpProtocolIPv6: toggle.default('disabled'),
  httpPutResponseHopLimit: integer('int64').min(1).max(64).default(1),
  httpTokens: z.enum(['required', 'optional']).default('required'),
});
const DEFAULT_METADATA_OPTIONS = metadataOptions.parse({});

/** The tags that say whose an instance is. */
export const RESERVED_TAG_PREFIX = 'kubernetes.io/cluster';
export const RESERVED_TAGS = [
  'eks:eks-cluster-name',
  'karpenter.sh/nodepool',
  'karpenter.sh/nodeclaim',
  'karpenter.k8s.aws/ec2nodeclass',
];

const tags = stringMapSchema.meta(
  rules(
    { rule: "!('' in self)", message: "a tag's key must not be empty" },
    {
      rule: `!self.exists(key, key.startsWith('${RESERVED_TAG_PREFIX}'))`,
      message: `tags that start with ${RESERVED_TAG_PREFIX} are reserved`,
    },
    ...RESERVED_TAGS.map((key) => ({ rule: `!('${key}' in self)`, message: `the tag ${key} is reserved` })),
  ),
);

const familyFitsAlias = (family: AmiFamily): Rule => ({
  rule:
    `!has(self.amiFamily) || self.amiFamily in ['${family}', 'Custom'] || ` +
    `!self.amiSelectorTerms.exists(term, has(term.alias) && term.alias.startsWith('${family.toLowerCase()}@'))`,
  message: `with the alias ${family.toLowerCase()}, amiFamily can only be ${family} or Custom`,
});

export const nodeClassSpecSchema = z
  .object({
    amiSelectorTerms: selectors.amiSelectorTerms.describe('The AMIs to launch. The newest that fits a type is used.'),
    amiFamily: z.enum(AMI_FAMILIES).optional().describe('Decides the form of the user data and the default disks.'),
    subnetSelectorTerms: selectors.subnetSelectorTerms.describe('The subnets to launch into.'),
    securityGroupSelectorTerms: selectors.securityGroupSelectorTerms.describe("The instances' security groups."),
    capacityReservationSelectorTerms: selectors.capacityReservationSelectorTerms
      .optional()
      .describe('The capacity reservations to use.'),
    placementGroupSelector: selectors.placementGroupSelector.optional().describe('The placement group to launch into.'),
    role: z.string().meta(rules(NOT_EMPTY)).optional().describe('The IAM role, for which a profile is then made.'),
    instanceProfile: z.string().meta(rules(NOT_EMPTY)).optional().describe('An instance profile that you manage.'),
    userData: z.string().optional().describe('Merged with the generated user data, unless the family is Custom.'),
    kubelet: kubeletSchema.optional().describe("Settings for each node's kubelet."),
    tags: tags.optional().describe('Tags for the instances and what is made with them.'),
    blockDeviceMappings: blockDeviceMappings.optional().describe("Disks, in place of the family's defaults."),
    instanceStorePolicy: z.enum(['RAID0']).optional().describe("Makes the local disks the node's ephemeral storage."),
    networkInterfaces: networkInterfaces.optional().describe('The network interfaces to attach at launch.'),
    associatePublicIPAddress: z.boolean().optional().describe("Overrides the subnet's choice of a public address."),
    ipPrefixCount: integer('int32').min(0).optional().describe('Address prefixes for the primary interface.'),
    connectionTracking: connectionTracking.optional().describe('Seconds until an idle connection is forgotten.'),
    metadataOptions: metadataOptions.prefault(DEFAULT_METADATA_OPTIONS).describe('Access to instance metadata.'),
    cpuOptions: z.object({ nestedVirtualization: toggle.optional() }).optional().describe('Processor features.'),
    detailedMonitoring: z.boolean().optional().describe('Whether CloudWatch gets metrics every minute.'),
    context: z.string().optional().describe("Passed on as CreateFleet's Context."),
  })
  .meta(
    rules(needsExactlyOneOf('role', 'instanceProfile'), ...ALIASED_FAMILIES.map(familyFitsAlias), {
      rule: 'has(self.amiFamily) || self.amiSelectorTerms.exists(term, has(term.alias))',
      message: 'amiFamily is needed unless amiSelectorTerms has an alias',
    }),
  );

const resolvedAmi = z.object({
  id: z.string(),
  name: z.string().optional(),
  deprecated: z.boolean().optional(),
  requirements: z.array(
    z.object({ key: z.string(), operator: z.string(), values: z.array(z.string()).meta(ATOMIC_LIST).optional() }),
  ),
});

const resolvedReservation = z.object({
  ...selectors.reservationFields,
  availabilityZone: z.string(),
  instanceType: z.string(),
  endTime: timestamp.optional(),
  interruptible: z.boolean().optional(),
  reservationType: z.enum(['default', 'capacity-block']).default('default'),
  state: z.enum(['active', 'expiring']).default('active'),
});

export const nodeClassStatusSchema = z
  .object({
    conditions: z.array(fullCondition),
    amis: z.array(resolvedAmi),
    subnets: z.array(z.object({ id: z.string(), zone: z.string(), zoneID: z.string().optional() })),
    securityGroups: z.array(z.object({ id: z.string(), name: z.string().optional() })),
    capacityReservations: z.array(resolvedReservation),
    instanceProfile: z.string(),
  })
  .partial()
  .describe('What the selectors found.');

export const nodeClassSchema = z.preprocess(
  withoutNulls,
  z.object({
    apiVersion: z.literal('karpenter.k8s.aws/v1').default('karpenter.k8s.aws/v1'),
    kind: z.literal('EC2NodeClass').default('EC2NodeClass'),
    metadata: objectMetaSchema,
    // The API server stores a class that has no spec at all. It reads as one that selects nothing.
    spec: nodeClassSpecSchema.prefault({
      amiSelectorTerms: [],
      subnetSelectorTerms: [],
      securityGroupSelectorTerms: [],
    }),
    status: nodeClassStatusSchema.optional(),
  }),
);
export type EC2NodeClass = z.infer<typeof nodeClassSchema>;

/** The family in effect: the stated one, else the alias's, else Custom. */
export function amiFamilyOf({ spec }: Pick<EC2NodeClass, 'spec'>): AmiFamily {
  const alias = spec.amiSelectorTerms.find((term) => term.alias)?.alias;
  return spec.amiFamily ?? familyOfAlias(alias ?? '') ?? 'Custom';
}
