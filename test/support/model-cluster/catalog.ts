import { LABELS } from '../../../core/api/names.js';
import type { CapacityType, InstanceType } from '../../../core/ec2/instance-type.js';

const ZONES = ['zone-a', 'zone-b', 'zone-c'];
export const SPOT_SHARE = 0.4;

const GIB = 2 ** 30;
const CATEGORIES = [
  { letter: 'c', gibPerCore: 2, corePrice: 0.04 },
  { letter: 'm', gibPerCore: 4, corePrice: 0.05 },
  { letter: 'r', gibPerCore: 8, corePrice: 0.07 },
];

/**
 * Made-up types with round prices, named as `m1.4`: category, generation, cores. A core costs $0.04 an hour in c1,
 * $0.05 in m1 and $0.07 in r1, and 1% more in each later generation. A tenth of a core is not allocatable.
 */
export function roundCatalog(generations = 1): InstanceType[] {
  return CATEGORIES.flatMap(({ letter, gibPerCore, corePrice }) =>
    Array.from({ length: generations }, (_, older) =>
      [2, 4, 8, 16, 32].map((cores) => {
        const name = `${letter}${older + 1}.${cores}`;
        const price = cores * corePrice * (1 + older / 100);
        const capacity = { cpu: cores * 1000, memory: cores * gibPerCore * GIB, pods: 110 };
        const offeringsOf = (capacityType: CapacityType, hourlyPrice: number) =>
          ZONES.map((zone) => {
            const labels = { [LABELS.zone]: zone, [LABELS.capacityType]: capacityType };
            return { zone, capacityType, hourlyPrice, available: true, labels };
          });
        return {
          name,
          labels: {
            [LABELS.instanceType]: name,
            [LABELS.arch]: 'amd64',
            'karpenter.k8s.aws/instance-category': letter,
          },
          choices: {},
          capacity,
          allocatable: { ...capacity, cpu: capacity.cpu - 100 },
          volumeLimit: 27,
          offerings: [...offeringsOf('on-demand', price), ...offeringsOf('spot', price * SPOT_SHARE)],
        };
      }),
    ).flat(),
  );
}
