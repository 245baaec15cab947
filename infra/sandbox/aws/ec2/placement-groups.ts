import type {
  DescribePlacementGroupsRequest,
  DescribePlacementGroupsResult,
  InstanceTypeInfo,
  LaunchTemplatePlacementRequest,
} from '@aws-sdk/client-ec2';
import type { Account, Instance, PlacementGroup } from '../account.js';
import { AwsError, checkRange, invalidCombination } from '../aws-error.js';
import type { Actions } from '../cloud.js';
import { tagList } from '../tags.js';
import { livingInstances } from './lifecycle.js';
import { list, notFound, pick, type Listing } from './listing.js';

const MOST_IN_SPREAD_ZONE = 7;

const groups: Listing<PlacementGroup> = {
  keyOf: ({ id }) => id,
  tagsOf: ({ tags }) => tags,
  fields: { 'group-name': ({ name }) => name, strategy: ({ strategy }) => strategy, state: () => 'available' },
  pageSizes: [1, 1000],
  notFound: notFound('InvalidPlacementGroup.Unknown', 'placement group'),
};

const groupsByName = { ...groups, keyOf: ({ name }: PlacementGroup) => name };

/** Where in its placement group a new instance goes. Refuses one that the group cannot take. */
export function placeInGroup(
  account: Account,
  { GroupId, GroupName, PartitionNumber }: LaunchTemplatePlacementRequest,
  type: InstanceTypeInfo,
  zone: string,
): Pick<Instance, 'placementGroupId' | 'partitionNumber'> {
  const all = [...account.placementGroups.values()];
  const [group] = GroupId ? pick(all, [GroupId], groups) : GroupName ? pick(all, [GroupName], groupsByName) : [];
  if (PartitionNumber !== undefined && group?.strategy !== 'partition') {
    throw invalidCombination('A partition number needs a partition placement group.');
  }
  if (!group) return {};
  if (!type.PlacementGroupInfo?.SupportedStrategies?.includes(group.strategy)) {
    throw invalidCombination(
      `${group.strategy} placement groups are not supported by the '${type.InstanceType}' instance type.`,
    );
  }
  const members = livingInstances(account).filter(({ placementGroupId }) => placementGroupId === group.id);
  const inZone = members.filter((member) => member.zone === zone).length;
  if (group.strategy === 'cluster' && inZone < members.length) {
    throw invalidCombination(`The placement group '${group.name}' is in another Availability Zone.`);
  }
  if (group.strategy === 'spread' && inZone >= MOST_IN_SPREAD_ZONE) {
    throw new AwsError(
      'InsufficientInstanceCapacity',
      "You've reached the limit of instances in this spread placement group.",
    );
  }
  if (group.strategy !== 'partition') return { placementGroupId: group.id };
  checkRange('PartitionNumber', PartitionNumber, 1, group.partitionCount);
  return { placementGroupId: group.id, partitionNumber: PartitionNumber ?? (inZone % group.partitionCount) + 1 };
}

export const placementGroupActions = {
  DescribePlacementGroups({ account }, request: DescribePlacementGroupsRequest): DescribePlacementGroupsResult {
    const all = [...account.placementGroups.values()];
    const named = request.GroupNames ? pick(all, request.GroupNames, groupsByName) : all;
    // This action has no pages.
    const { page } = list(groups, named, request, request.GroupIds ?? named.map(groups.keyOf));
    return {
      PlacementGroups: page.map(({ id, name, strategy, partitionCount, tags }) => ({
        GroupId: id,
        GroupName: name,
        State: 'available',
        Strategy: strategy,
        PartitionCount: strategy === 'partition' ? partitionCount : undefined,
        SpreadLevel: strategy === 'spread' ? 'rack' : undefined,
        Tags: tagList(tags),
      })),
    };
  },
} satisfies Actions;
