import { AwsError, checkRange } from './aws-error.js';

/** Small, so that a caller who ignores NextToken is found out early. */
const DEFAULT_PAGE_SIZE = 50;
const TOKEN_PREFIX = 'after:';

export interface PageRequest {
  MaxResults?: number;
  NextToken?: string;
}

/** A token names the last key returned, so that no item is skipped when an earlier one goes between two pages. */
export function pageOf<Item>(
  items: Item[],
  keyOf: (item: Item) => string,
  { MaxResults, NextToken }: PageRequest,
  [least, most]: readonly [number, number],
): { page: Item[]; NextToken?: string } {
  checkRange('MaxResults', MaxResults, least, most);
  const token = NextToken ? Buffer.from(NextToken, 'base64').toString() : TOKEN_PREFIX;
  if (!token.startsWith(TOKEN_PREFIX)) throw new AwsError('InvalidPaginationToken', 'The pagination token is invalid.');
  const after = token.slice(TOKEN_PREFIX.length);
  const rest = items
    .map((item) => ({ item, key: keyOf(item) }))
    .filter(({ key }) => key > after)
    .sort((a, b) => (a.key < b.key ? -1 : 1));
  const page = rest.slice(0, MaxResults ?? DEFAULT_PAGE_SIZE);
  return {
    page: page.map(({ item }) => item),
    NextToken: page.length < rest.length ? Buffer.from(TOKEN_PREFIX + page.at(-1)?.key).toString('base64') : undefined,
  };
}
