import type { EC2NodeClass } from '../api/nodeclass.js';
import { isRefused, type Refusal } from './refusal.js';

/** For each zone, the class's subnet with the most free addresses. A tie goes to the first in status. */
export function chooseSubnets(
  nodeClass: EC2NodeClass,
  freeAddresses: ReadonlyMap<string, number>,
  refusals: readonly Refusal[],
): Record<string, string> {
  const open = nodeClass.status?.subnets?.filter(({ id }) => !isRefused(refusals, { subnetId: id })) ?? [];
  const chosen: Record<string, string> = {};
  for (const { id, zone } of open.sort(
    (one, other) => (freeAddresses.get(other.id) ?? 0) - (freeAddresses.get(one.id) ?? 0),
  )) {
    chosen[zone] ??= id;
  }
  return chosen;
}
