import { conditionOf, met, pending, unmet, type Verdict, type Verdicts } from '../../core/api/conditions.js';
import { isDeleting } from '../../core/api/metadata.js';
import type { EC2NodeClass } from '../../core/api/nodeclass.js';
import type { NodePool } from '../../core/api/nodepool.js';
import { heldImages, selectorMark } from '../../core/ec2/image-choice.js';
import type { NodeClassStatus } from '../../core/ec2/image.js';
import { resolveReservations } from '../../core/ec2/reservation.js';
import type { Aws } from './clients.js';
import type { Discovery } from './discovery.js';
import { describeError } from './errors.js';
import type { Images } from './images.js';
import { MissingRoleError, type InstanceProfiles } from './instance-profiles.js';
import type { CloudSettings } from './settings.js';
import type { Validation } from './validation.js';

export interface ResolvedNodeClass {
  /** Whole: a part that could not be looked up is as it was. */
  status: NodeClassStatus;
  verdicts: Verdicts;
}

/** One part of the status, and the condition that speaks for it. */
type Part = NodeClassStatus & { verdict: Verdict | undefined };

const LAUNCH_NEEDS = [
  'AMIsReady',
  'SubnetsReady',
  'SecurityGroupsReady',
  'InstanceProfileReady',
  'PlacementGroupReady',
];

/** The conditions that make a class Ready. */
export function nodeClassReadyNeeds({ reservedCapacity }: Pick<CloudSettings, 'reservedCapacity'>): string[] {
  return [...LAUNCH_NEEDS, ...(reservedCapacity ? ['CapacityReservationsReady'] : []), 'ValidationSucceeded'];
}

const byId = (one: { id: string }, other: { id: string }): number => one.id.localeCompare(other.id);

export class ClassStatus {
  constructor(
    private readonly aws: Aws,
    private readonly discovery: Discovery,
    private readonly images: Images,
    private readonly profiles: InstanceProfiles,
    private readonly validation: Validation,
  ) {}

  /** Never throws. For a class that is being deleted it makes nothing, or it could undo the clean-up. */
  async resolve(nodeClass: EC2NodeClass, pools: readonly NodePool[]): Promise<ResolvedNodeClass> {
    const { conditions, ...status } = nodeClass.status ?? {};
    const verdicts: Verdicts = {};
    const settle = async (type: string, find: () => Promise<Part>): Promise<void> => {
      const { verdict, ...found } = await find().catch((error: unknown) => this.afterError(nodeClass, type, error));
      Object.assign(status, found);
      verdicts[type] = verdict;
    };

    await Promise.all([
      settle('AMIsReady', () => this.images.resolve(nodeClass)),
      settle('SubnetsReady', () => this.subnets(nodeClass)),
      settle('SecurityGroupsReady', () => this.securityGroups(nodeClass)),
      settle('InstanceProfileReady', () => this.instanceProfile(nodeClass)),
      settle('PlacementGroupReady', () => this.placementGroup(nodeClass)),
      settle('CapacityReservationsReady', () => this.reservations(nodeClass)),
    ]);
    if (!this.aws.settings.reservedCapacity) verdicts.CapacityReservationsReady = null;
    await settle('ValidationSucceeded', async () => ({
      verdict: isDeleting(nodeClass)
        ? undefined
        : (unreadyDependencies(nodeClass, verdicts) ?? (await this.validation.judge({ ...nodeClass, status }, pools))),
    }));
    return { status, verdicts };
  }

  private afterError(nodeClass: EC2NodeClass, type: string, error: unknown): Part {
    const message = describeError(error);
    this.aws.log.warn(
      { nodeClass: nodeClass.metadata.name, condition: type, error: message },
      'cannot look up a part of a class',
    );
    const before = conditionOf(nodeClass, type);
    const stands = before && before.status !== 'Unknown' && before.observedGeneration === nodeClass.metadata.generation;
    if (stands && before.reason !== 'DependenciesNotReady') return { verdict: undefined };
    const mark = type === 'AMIsReady' && heldImages(nodeClass).length > 0 ? ` (${selectorMark(nodeClass)})` : '';
    return { verdict: pending('AWSError', message + mark) };
  }

  private async subnets(nodeClass: EC2NodeClass): Promise<Part> {
    const subnets = (await this.discovery.subnets(nodeClass, 'fresh'))
      .map((each) => ({ id: each.SubnetId ?? '', each }))
      .sort(
        (one, other) =>
          (other.each.AvailableIpAddressCount ?? 0) - (one.each.AvailableIpAddressCount ?? 0) || byId(one, other),
      )
      .map(({ id, each }) => ({ id, zone: each.AvailabilityZone ?? '', zoneID: each.AvailabilityZoneId }));
    return {
      subnets,
      verdict: subnets.length > 0 ? met() : unmet('SubnetsNotFound', 'SubnetSelector did not match any Subnets'),
    };
  }

  private async securityGroups(nodeClass: EC2NodeClass): Promise<Part> {
    const found = await this.discovery.securityGroups(nodeClass);
    const securityGroups = found.map(({ GroupId = '', GroupName }) => ({ id: GroupId, name: GroupName })).sort(byId);
    const none = unmet('SecurityGroupsNotFound', 'SecurityGroupSelector did not match any SecurityGroups');
    return { securityGroups, verdict: found.length > 0 ? met() : none };
  }

  private async instanceProfile(nodeClass: EC2NodeClass): Promise<Part> {
    const { instanceProfile, role } = nodeClass.spec;
    if (instanceProfile) return { instanceProfile, verdict: met() };
    if (!role) return { verdict: unmet('RoleNotFound', 'the class has neither a role nor an instanceProfile') };
    if (isDeleting(nodeClass)) return { verdict: undefined };
    try {
      return { instanceProfile: await this.profiles.ensure(nodeClass), verdict: met() };
    } catch (error) {
      if (error instanceof MissingRoleError) return { verdict: unmet('RoleNotFound', error.message) };
      throw error;
    }
  }

  private async placementGroup(nodeClass: EC2NodeClass): Promise<Part> {
    const { id, name } = nodeClass.spec.placementGroupSelector ?? {};
    const isMissing = (id || name) && !(await this.discovery.placementGroup(nodeClass, 'fresh'));
    return {
      verdict: isMissing ? unmet('PlacementGroupNotFound', `Placement group "${id || name}" not found`) : met(),
    };
  }

  private async reservations(nodeClass: EC2NodeClass): Promise<Part> {
    const described = await this.discovery.reservations(nodeClass, 'fresh');
    return { capacityReservations: resolveReservations(described, Date.now()), verdict: met() };
  }
}

function unreadyDependencies(nodeClass: EC2NodeClass, verdicts: Verdicts): Verdict | undefined {
  const statusOf = (type: string): string | undefined => (verdicts[type] ?? conditionOf(nodeClass, type))?.status;
  const unready = LAUNCH_NEEDS.filter((type) => statusOf(type) !== 'True');
  if (unready.length === 0) return undefined;
  const verdict = unready.some((type) => statusOf(type) === 'False') ? unmet : pending;
  return verdict('DependenciesNotReady', `waits for ${unready.join(', ')}`);
}
