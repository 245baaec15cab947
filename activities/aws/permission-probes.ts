// Calls that show whether a permission is there, and change nothing.
import {
  CreateLaunchTemplateCommand,
  CreateTagsCommand,
  DeleteLaunchTemplateCommand,
  DescribeCapacityReservationsCommand,
  DescribeImagesCommand,
  DescribeInstancesCommand,
  DescribeInstanceStatusCommand,
  DescribeInstanceTypeOfferingsCommand,
  DescribeInstanceTypesCommand,
  DescribeLaunchTemplatesCommand,
  DescribePlacementGroupsCommand,
  DescribeSecurityGroupsCommand,
  DescribeSpotPriceHistoryCommand,
  DescribeSubnetsCommand,
  TerminateInstancesCommand,
} from '@aws-sdk/client-ec2';
import { DescribeClusterCommand } from '@aws-sdk/client-eks';
import { GetInstanceProfileCommand, ListInstanceProfilesCommand } from '@aws-sdk/client-iam';
import { GetProductsCommand } from '@aws-sdk/client-pricing';
import { GetQueueUrlCommand, ReceiveMessageCommand } from '@aws-sdk/client-sqs';
import { GetParameterCommand } from '@aws-sdk/client-ssm';
import { filter } from '../../core/ec2/selectors.js';
import { ownedTagKey, TAGS, toTagList } from '../../core/ec2/tags.js';
import type { Aws } from './clients.js';
import { unless } from './errors.js';
import { Instances } from './instances.js';

export interface ProbeResult {
  action: string;
  /** Absent if the call was allowed. */
  error?: unknown;
}

type Probes = Record<string, () => Promise<unknown>>;

const DRY = { DryRun: true } as const;
const PROBE_NAME = 'joiner-doctor';
/** Replies that come only to a caller who is allowed. */
const ALLOWED = /^(DryRunOperation|NoSuchEntity|ParameterNotFound)/;

/** The policy allows changes only to what has the cluster's tags, so those are tried only if there is such a thing. */
export async function probePermissions(aws: Aws): Promise<ProbeResult[]> {
  const [onInstance, onTemplate] = await Promise.all([instanceProbes(aws), templateProbes(aws)]);
  const probes = { ...ec2Probes(aws), ...otherProbes(aws), ...onInstance, ...onTemplate };
  return Promise.all(
    Object.entries(probes).map(([action, probe]) =>
      unless(ALLOWED, probe()).then(
        () => ({ action }),
        (error: unknown) => ({ action, error }),
      ),
    ),
  );
}

/** Throws if the queue cannot be read. A message that it sees stays visible to the controller. */
export async function peekAtQueue({ sqs }: Aws, QueueName: string): Promise<void> {
  const { QueueUrl } = await sqs.send(new GetQueueUrlCommand({ QueueName }));
  await sqs.send(new ReceiveMessageCommand({ QueueUrl, VisibilityTimeout: 0, WaitTimeSeconds: 0 }));
}

function ec2Probes(aws: Aws): Probes {
  const { ec2 } = aws;
  return {
    'ec2:DescribeCapacityReservations': () => ec2.send(new DescribeCapacityReservationsCommand(DRY)),
    'ec2:DescribeImages': () => ec2.send(new DescribeImagesCommand({ ...DRY, Owners: ['self'] })),
    'ec2:DescribeInstances': () => ec2.send(new DescribeInstancesCommand(DRY)),
    'ec2:DescribeInstanceStatus': () => ec2.send(new DescribeInstanceStatusCommand(DRY)),
    'ec2:DescribeInstanceTypeOfferings': () => ec2.send(new DescribeInstanceTypeOfferingsCommand(DRY)),
    'ec2:DescribeInstanceTypes': () => ec2.send(new DescribeInstanceTypesCommand(DRY)),
    'ec2:DescribeLaunchTemplates': () => ec2.send(new DescribeLaunchTemplatesCommand(DRY)),
    'ec2:DescribePlacementGroups': () => ec2.send(new DescribePlacementGroupsCommand(DRY)),
    'ec2:DescribeSecurityGroups': () => ec2.send(new DescribeSecurityGroupsCommand(DRY)),
    'ec2:DescribeSpotPriceHistory': () => ec2.send(new DescribeSpotPriceHistoryCommand(DRY)),
    'ec2:DescribeSubnets': () => ec2.send(new DescribeSubnetsCommand(DRY)),
    'ec2:CreateLaunchTemplate': () =>
      ec2.send(
        new CreateLaunchTemplateCommand({
          ...DRY,
          LaunchTemplateName: PROBE_NAME,
          LaunchTemplateData: { Monitoring: { Enabled: false } },
          TagSpecifications: [{ ResourceType: 'launch-template', Tags: ownershipTags(aws) }],
        }),
      ),
  };
}

function otherProbes({ eks, iam, pricing, ssm, settings, region }: Aws): Probes {
  const Name = '/aws/service/bottlerocket/aws-k8s-1.34/x86_64/latest/image_id';
  const always = {
    'eks:DescribeCluster': () => eks.send(new DescribeClusterCommand({ name: settings.clusterName })),
    'ssm:GetParameter': () => ssm.send(new GetParameterCommand({ Name })),
  };
  // Neither IAM nor Pricing has an endpoint in every VPC.
  if (settings.isolatedVpc) return always;
  const prices = () => pricing.send(new GetProductsCommand({ ServiceCode: 'AmazonEC2', MaxResults: 1 }));
  return {
    ...always,
    'iam:GetInstanceProfile': () => iam.send(new GetInstanceProfileCommand({ InstanceProfileName: PROBE_NAME })),
    'iam:ListInstanceProfiles': () => iam.send(new ListInstanceProfilesCommand({ MaxItems: 1 })),
    ...(region.startsWith('us-gov-') ? {} : { 'pricing:GetProducts': prices }),
  };
}

async function instanceProbes(aws: Aws): Promise<Probes> {
  // A failure here shows in the probe of DescribeInstances.
  const [instance] = await new Instances(aws).owned().catch(() => []);
  if (!instance) return {};
  const Tags = toTagList({ Name: instance.tags.Name ?? instance.id });
  return {
    'ec2:TerminateInstances': () => aws.ec2.send(new TerminateInstancesCommand({ ...DRY, InstanceIds: [instance.id] })),
    'ec2:CreateTags': () => aws.ec2.send(new CreateTagsCommand({ ...DRY, Resources: [instance.id], Tags })),
  };
}

async function templateProbes(aws: Aws): Promise<Probes> {
  const { ec2, settings } = aws;
  const Filters = [filter(`tag:${ownedTagKey(settings.clusterName)}`, 'owned'), filter('tag-key', TAGS.nodePool)];
  const found = await ec2.send(new DescribeLaunchTemplatesCommand({ Filters })).catch(() => undefined);
  const LaunchTemplateId = found?.LaunchTemplates?.[0]?.LaunchTemplateId;
  if (!LaunchTemplateId) return {};
  return { 'ec2:DeleteLaunchTemplate': () => ec2.send(new DeleteLaunchTemplateCommand({ ...DRY, LaunchTemplateId })) };
}

function ownershipTags({ settings: { clusterName } }: Aws): ReturnType<typeof toTagList> {
  return toTagList({
    [ownedTagKey(clusterName)]: 'owned',
    [TAGS.cluster]: clusterName,
    [TAGS.nodePool]: PROBE_NAME,
    [TAGS.nodeClass]: PROBE_NAME,
  });
}
