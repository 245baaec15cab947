// What all of EC2's Describe actions share: ids, filters and pages.
import type { Filter } from '@aws-sdk/client-ec2';
import type { Tags } from '../account.js';
import { AwsError, invalidCombination, stopIfDryRun } from '../aws-error.js';
import { pageOf, type PageRequest } from '../paging.js';

type FieldValue = string | number | boolean | undefined;

export interface Listing<Item> {
  keyOf: (item: Item) => string;
  /** By filter name. */
  fields: Record<string, (item: Item) => FieldValue | FieldValue[]>;
  tagsOf?: (item: Item) => Tags;
  /** The range of MaxResults. */
  pageSizes: readonly [number, number];
  notFound: (ids: string[]) => AwsError;
}

interface ListRequest extends PageRequest {
  Filters?: Filter[];
  DryRun?: boolean;
}

const MOST_FILTERS = 50;
const MOST_VALUES = 200;
const LONGEST_VALUE = 255;

/** `*` and `?` are wildcards, unless a backslash comes first. */
function wildcardPattern(value: string): string {
  return value.replace(/\\.|[^\w]/gs, (token) => {
    if (token === '*') return '.*';
    if (token === '?') return '.?';
    return token.slice(-1).replace(/[^\w]/, '\\$&');
  });
}

function fieldReader<Item>({ fields, tagsOf }: Listing<Item>, name: string): Listing<Item>['fields'][string] {
  if (tagsOf && name === 'tag-key') return (item) => Object.keys(tagsOf(item));
  if (tagsOf && name === 'tag-value') return (item) => Object.values(tagsOf(item));
  if (tagsOf && name.startsWith('tag:')) {
    const key = name.slice('tag:'.length);
    return (item) => (Object.hasOwn(tagsOf(item), key) ? tagsOf(item)[key] : undefined);
  }
  const field = Object.hasOwn(fields, name) ? fields[name] : undefined;
  if (!field) throw new AwsError('InvalidParameterValue', `The filter '${name}' is invalid`);
  return field;
}

function matcher<Item>(listing: Listing<Item>, filters: Filter[]): (item: Item) => boolean {
  const values = filters.flatMap(({ Values = [] }) => Values);
  if (filters.length > MOST_FILTERS || values.length > MOST_VALUES || values.some((v) => v.length > LONGEST_VALUE)) {
    throw new AwsError(
      'FilterLimitExceeded',
      `A call takes at most ${MOST_FILTERS} filters and ${MOST_VALUES} values of ${LONGEST_VALUE} characters each.`,
    );
  }
  const tests = filters.map(({ Name = '', Values = [] }) => {
    const read = fieldReader(listing, Name);
    if (Values.length === 0) throw new AwsError('InvalidParameterValue', `The filter '${Name}' has no value`);
    const pattern = new RegExp(`^(?:${Values.map(wildcardPattern).join('|')})$`, 's');
    return (item: Item) => [read(item)].flat().some((value) => value !== undefined && pattern.test(String(value)));
  });
  return (item) => tests.every((test) => test(item));
}

/** The items with these ids or names. One that is missing fails the whole call. */
export function pick<Item>(items: Item[], ids: string[], by: Pick<Listing<Item>, 'keyOf' | 'notFound'>): Item[] {
  const byId = new Map(items.map((item) => [by.keyOf(item), item]));
  const missing = ids.filter((id) => !byId.has(id));
  if (missing.length > 0) throw by.notFound(missing);
  return [...new Set(ids)].flatMap((id) => byId.get(id) ?? []);
}

export function list<Item>(
  listing: Listing<Item>,
  items: Iterable<Item>,
  request: ListRequest,
  ids?: string[],
): { page: Item[]; NextToken?: string } {
  const matches = matcher(listing, request.Filters ?? []);
  stopIfDryRun(request);
  if (!ids) return pageOf([...items].filter(matches), listing.keyOf, request, listing.pageSizes);
  if (request.MaxResults !== undefined) {
    throw invalidCombination('A list of ids cannot be used with the parameter maxResults');
  }
  return { page: pick([...items], ids, listing).filter(matches) };
}

export function notFound(code: string, noun: string): (ids: string[]) => AwsError {
  return (ids) =>
    new AwsError(code, `The ${noun}${ids.length > 1 ? `s '${ids.join(', ')}' do` : ` '${ids.join()}' does`} not exist`);
}
