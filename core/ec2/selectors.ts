// Turns a class's selector terms into EC2 queries, whose results are to be united.
import type { DescribeCapacityReservationsRequest, DescribeImagesRequest, Filter } from '@aws-sdk/client-ec2';
import type { EC2NodeClass } from '../api/nodeclass.js';
import type { Tags } from './tags.js';

export const filter = (Name: string, ...Values: string[]): Filter => ({ Name, Values });

function tagFilters(tags: Tags = {}): Filter[] {
  return Object.entries(tags).map(([key, value]) =>
    value === '*' ? filter('tag-key', key) : filter(`tag:${key}`, value),
  );
}

/** An id overrides a name, and a name overrides tags. A term with nothing in it must not select everything. */
function queries(terms: { id?: string; name?: string; tags?: Tags }[], idFilter: string): Filter[][] {
  const ids = terms.flatMap(({ id }) => id || []);
  const names = terms.flatMap(({ id, name }) => (!id && name) || []);
  return [
    ids.length > 0 ? [filter(idFilter, ...ids)] : [],
    names.length > 0 ? [filter('group-name', ...names)] : [],
    ...terms.filter(({ id, name }) => !id && !name).map(({ tags }) => tagFilters(tags)),
  ].filter((filters) => filters.length > 0);
}

export function subnetQueries({ spec }: EC2NodeClass): Filter[][] {
  return queries(spec.subnetSelectorTerms, 'subnet-id');
}

export function securityGroupQueries({ spec }: EC2NodeClass): Filter[][] {
  return queries(spec.securityGroupSelectorTerms, 'group-id');
}

/** For the terms that search by name or tags. Aliases, ids and parameters name their images outright. */
export function imageSearches({ spec }: EC2NodeClass): DescribeImagesRequest[] {
  return spec.amiSelectorTerms.flatMap(({ alias, id, ssmParameter, name, owner, tags }) => {
    const Filters = [...(name ? [filter('name', name)] : []), ...tagFilters(tags)];
    if (alias || id || ssmParameter || Filters.length === 0) return [];
    // Anyone can publish an image under any name, while tags are private to an account.
    return { Filters, Owners: owner ? [owner] : name ? ['self', 'amazon'] : undefined };
  });
}

export function reservationQueries({ spec }: EC2NodeClass): DescribeCapacityReservationsRequest[] {
  const active = filter('state', 'active');
  return (spec.capacityReservationSelectorTerms ?? []).flatMap(({ id, ownerID, instanceMatchCriteria, tags }) => {
    if (id) return { CapacityReservationIds: [id], Filters: [active] };
    const filters = [
      ...(ownerID ? [filter('owner-id', ownerID)] : []),
      ...(instanceMatchCriteria ? [filter('instance-match-criteria', instanceMatchCriteria)] : []),
      ...tagFilters(tags),
    ];
    return filters.length > 0 ? { Filters: [active, ...filters], MaxResults: 1000 } : [];
  });
}
