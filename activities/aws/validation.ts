import { CreateFleetCommand, RunInstancesCommand, type ResourceType } from '@aws-sdk/client-ec2';
import { setTimeout as sleep } from 'node:timers/promises';
import { met, pending, unmet, type Verdict } from '../../core/api/conditions.js';
import { amiFamilyOf, type EC2NodeClass } from '../../core/api/nodeclass.js';
import type { NodePool } from '../../core/api/nodepool.js';
import { digestOf } from '../../core/digest.js';
import { launchFailure } from '../../core/ec2/fleet-reply.js';
import { createFleetInput, planLaunch, type FleetRequest } from '../../core/ec2/fleet-request.js';
import { asSdkType, type LaunchEnvironment, type LaunchTemplate } from '../../core/ec2/launch-template.js';
import { chooseSubnets } from '../../core/ec2/subnet.js';
import { forbiddenTag, toTagList } from '../../core/ec2/tags.js';
import { trialLaunch } from '../../core/ec2/trial-launch.js';
import { UserDataError } from '../../core/ec2/user-data/bootstrap.js';
import { droppedBottlerocketKeys } from '../../core/ec2/user-data/bottlerocket.js';
import { ExpiringCache } from '../expiring-cache.js';
import type { Aws } from './clients.js';
import type { ClusterFacts } from './cluster.js';
import { codeOf, deniedReason, describeError, isClientFault, isDenied, isThrottling, unless } from './errors.js';
import type { LaunchTemplates } from './launch-templates.js';
import type { Offerings } from './offerings.js';
import { periodMs } from './settings.js';

const DRY_RUN_PASSED = /^DryRunOperation$/;
const RUN_TAGGED: ResourceType[] = ['instance', 'volume', 'network-interface'];
/** EC2 learns of a new profile or template a few seconds late. The profile has no error code of its own. */
const NOT_SEEN_YET = /Invalid IAM Instance Profile|InvalidLaunchTemplateName\.NotFound/i;
const NOT_SEEN_YET_PAUSES_MS = [500, 1_000, 2_000, 4_000];

/** Finds out whether a class can launch, before a pod has to wait for the answer. */
export class Validation {
  /** Only passes are remembered, so that a mended policy is noticed at once. */
  private readonly passed: ExpiringCache<true>;

  constructor(
    private readonly aws: Aws,
    private readonly cluster: ClusterFacts,
    private readonly offerings: Offerings,
    private readonly templates: LaunchTemplates,
  ) {
    this.passed = new ExpiringCache({ max: 1000, ttl: periodMs(aws.settings, 'passedValidation') });
  }

  /** The class comes with its new status. An error that says nothing about the class is thrown. */
  async judge(nodeClass: EC2NodeClass, pools: readonly NodePool[]): Promise<Verdict> {
    const tag = forbiddenTag(nodeClass);
    if (tag) return unmet('TagValidationFailed', `the tag ${tag} is reserved`);
    const environment = await this.cluster.environmentFor(nodeClass).catch((error: unknown) => {
      if (isClientFault(error) && !isThrottling(error)) return describeError(error);
      throw error;
    });
    if (typeof environment === 'string' || (amiFamilyOf(nodeClass) === 'AL2023' && !environment.cluster.serviceCidr)) {
      const cause = typeof environment === 'string' ? environment : 'its reply has none';
      return unmet('ClusterCIDRResolutionFailed', `AL2023 needs the service CIDR from eks:DescribeCluster: ${cause}`);
    }
    try {
      return (await this.tryLaunch(environment, nodeClass, pools)) ?? met(undefined, withoutEffect(nodeClass));
    } catch (error) {
      if (error instanceof UserDataError) return unmet('UserDataInvalid', error.message);
      throw error;
    }
  }

  /** Undefined if nothing is wrong. */
  private async tryLaunch(
    environment: LaunchEnvironment,
    nodeClass: EC2NodeClass,
    pools: readonly NodePool[],
  ): Promise<Verdict | undefined> {
    const trial = trialLaunch(nodeClass, pools, await this.offerings.ignoringAddresses(nodeClass));
    if (!trial) {
      // A passing lack of capacity is no fault of the class, nor is a reservation that is full.
      if (this.offerings.refusals().length > 0 || nodeClass.status?.capacityReservations?.length) return undefined;
      return pending('NoInstanceTypes', "no instance type suits the class's AMIs, zones and hardware settings");
    }
    const subnets = chooseSubnets(nodeClass, new Map(), []);
    const { request, templates } = planLaunch({
      environment,
      nodeClass,
      subnets,
      claim: trial.claim,
      candidates: [trial.candidate],
      attempt: 0,
    });
    const { disableDryRun, readOnly } = this.aws.settings;
    const [template] = templates;
    const { metadata, spec, status } = nodeClass;
    const subnetIds = status?.subnets?.map(({ id }) => id).sort();
    const key = digestOf([metadata.uid, metadata.annotations, spec, status?.amis, status?.securityGroups, subnetIds]);
    if (disableDryRun || readOnly || !template || this.passed.has(key)) return undefined;

    const failure =
      (await check('CreateLaunchTemplate', nodeClass, () => this.templates.ensure(template))) ??
      (await check('CreateFleet', nodeClass, () => this.dryRunFleet(request))) ??
      (await check('RunInstances', nodeClass, () => this.dryRunInstance(request, template, nodeClass)));
    if (!failure) this.passed.set(key, true);
    return failure;
  }

  private dryRunFleet(request: FleetRequest): Promise<unknown> {
    const command = new CreateFleetCommand({ ...createFleetInput(request), ClientToken: undefined, DryRun: true });
    return unless(DRY_RUN_PASSED, this.aws.ec2Once.send(command));
  }

  /** A fleet's dry run does not check what the launch itself needs, such as iam:PassRole. One subnet must pass. */
  private async dryRunInstance(
    request: FleetRequest,
    template: LaunchTemplate,
    { status }: EC2NodeClass,
  ): Promise<unknown> {
    const [instanceType = '', zone] = request.templates[0]?.pools[0] ?? [];
    const subnets =
      status?.subnets?.toSorted((one, other) => Number(other.zone === zone) - Number(one.zone === zone)) ?? [];
    const errors: unknown[] = [];
    for (const { id: SubnetId } of subnets) {
      const command = new RunInstancesCommand({
        DryRun: true,
        MinCount: 1,
        MaxCount: 1,
        InstanceType: asSdkType(instanceType),
        LaunchTemplate: { LaunchTemplateName: template.name, Version: '$Latest' },
        NetworkInterfaces: template.data.NetworkInterfaces?.map((each) => ({ ...each, SubnetId })),
        TagSpecifications: RUN_TAGGED.map((ResourceType) => ({ ResourceType, Tags: toTagList(request.tags) })),
      });
      try {
        return await unless(DRY_RUN_PASSED, this.aws.ec2Once.send(command));
      } catch (error) {
        errors.push(error);
        if (isThrottling(error) || NOT_SEEN_YET.test(describeError(error))) break;
      }
    }
    throw errors[0];
  }
}

async function check(
  action: string,
  { spec }: EC2NodeClass,
  call: () => Promise<unknown>,
): Promise<Verdict | undefined> {
  for (let tries = 0; ; tries++) {
    try {
      await call();
      return undefined;
    } catch (error) {
      const { reason, message } = launchFailure(describeError(error));
      if (isDenied(error)) {
        // Only AWS's message names the permission, which may be another than the action's own.
        const permission = /not authorized to perform: (\w+:\w+)/.exec(describeError(error))?.[1] ?? `ec2:${action}`;
        return unmet(deniedReason(action), `the controller lacks the permission ${permission}: ${message}`);
      }
      if (NOT_SEEN_YET.test(message)) {
        if (spec.instanceProfile && /Instance Profile/i.test(message)) return unmet('InstanceProfileNotFound', message);
        if (tries === NOT_SEEN_YET_PAUSES_MS.length) throw error;
        await sleep(NOT_SEEN_YET_PAUSES_MS[tries]);
      } else if (reason === 'UserDataSizeLimitExceeded') return unmet(reason, message);
      else if (action === 'CreateLaunchTemplate' && /^Invalid/.test(codeOf(error)))
        return unmet('LaunchTemplateInvalid', message);
      else throw error;
    }
  }
}

/** Settings that Karpenter accepts and drops. They are dropped here too, but not silently. */
function withoutEffect(nodeClass: EC2NodeClass): string | undefined {
  const { userData = '', kubelet, instanceStorePolicy } = nodeClass.spec;
  const family = amiFamilyOf(nodeClass);
  const ignored = [
    ...(family === 'Bottlerocket' ? droppedBottlerocketKeys(userData).map((key) => `settings.kubernetes.${key}`) : []),
    ...(family === 'Bottlerocket' && kubelet?.podsPerCore ? ['kubelet.podsPerCore'] : []),
    ...(family.startsWith('Windows') && instanceStorePolicy ? ['instanceStorePolicy'] : []),
  ];
  return ignored.length > 0 ? `not passed on to ${family} nodes: ${ignored.join(', ')}` : undefined;
}
