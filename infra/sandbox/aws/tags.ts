import type { Tags } from './account.js';
import { AwsError, invalidValue } from './aws-error.js';

const MOST_TAGS = 50;
const LONGEST_KEY = 128;
const LONGEST_VALUE = 256;

const isReserved = (key: string): boolean => key.toLowerCase().startsWith('aws:');

export function tagList(tags: Tags): { Key: string; Value: string }[] {
  return Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));
}

/** The tags that a resource has once a request's are added to its own. */
export function withTags(existing: Tags, added: { Key?: string; Value?: string }[] = []): Tags {
  const entries = new Map<string, string>();
  for (const { Key = '', Value = '' } of added) {
    if (!Key || Key.length > LONGEST_KEY)
      throw invalidValue('key', Key, `A tag key has 1 to ${LONGEST_KEY} characters.`);
    if (isReserved(Key)) throw invalidValue('key', Key, "Tag keys starting with 'aws:' are reserved for internal use.");
    if (Value.length > LONGEST_VALUE) {
      throw invalidValue('value', Value, `A tag value has at most ${LONGEST_VALUE} characters.`);
    }
    if (entries.has(Key)) throw new AwsError('InvalidParameterValue', `Duplicate tag key '${Key}' specified.`);
    entries.set(Key, Value);
  }
  const tags = { ...existing, ...Object.fromEntries(entries) };
  if (Object.keys(tags).filter((key) => !isReserved(key)).length > MOST_TAGS) {
    throw new AwsError('TagLimitExceeded', `A resource can have at most ${MOST_TAGS} tags.`);
  }
  return tags;
}

/** Checks a request's TagSpecifications against the resource types it may tag, and returns those of the first. */
export function specifiedTags(
  specifications: { ResourceType?: string; Tags?: { Key?: string; Value?: string }[] }[] | undefined,
  resourceTypes: readonly string[],
): Tags {
  const byType = new Map<string | undefined, Tags>();
  for (const { ResourceType = '', Tags = [] } of specifications ?? []) {
    if (!resourceTypes.includes(ResourceType)) {
      throw new AwsError(
        'InvalidParameterValue',
        `'${ResourceType}' is not a valid taggable resource type for this operation.`,
      );
    }
    if (byType.has(ResourceType)) throw invalidValue('ResourceType', ResourceType, 'It is given more than once.');
    if (Tags.length === 0) throw new AwsError('InvalidParameterValue', 'Tag specification must have at least one tag');
    byType.set(ResourceType, withTags({}, Tags));
  }
  return byType.get(resourceTypes[0]) ?? {};
}
