import { LABELS } from '../api/names.js';
import type { InstanceType, Offering } from '../ec2/instance-type.js';
import { allows, type Requirements } from '../scheduling/requirements.js';
import { isWellKnownLabel } from '../scheduling/well-known-labels.js';

export interface TypeOffering {
  type: InstanceType;
  offering: Offering;
}

const IDENTITY_LABELS: string[] = [LABELS.nodePool, LABELS.nodeClass];

/** Custom labels, and those that name the pool, are the pool's to give, so they rule out no offering. */
function admission(requirements: Requirements): (candidate: TypeOffering) => boolean {
  const known = [...requirements].filter(([key]) => isWellKnownLabel(key) && !IDENTITY_LABELS.includes(key));
  return ({ type, offering }) =>
    known.every(
      ([key, required]) =>
        type.choices[key]?.some((value) => allows(required, value)) ??
        allows(required, offering.labels[key] ?? type.labels[key]),
    );
}

/** Available or not. */
export function* admittedOfferings(
  requirements: Requirements,
  types: readonly InstanceType[],
): Generator<TypeOffering> {
  const admits = admission(requirements);
  for (const type of types)
    for (const offering of type.offerings) if (admits({ type, offering })) yield { type, offering };
}

/** Whether this spot offering is all that can be launched under these requirements. */
export function isLastResort(
  { instanceType, zone }: { instanceType?: string; zone?: string },
  requirements: Requirements,
  types: readonly InstanceType[],
): boolean {
  let isAdmitted = false;
  for (const { type, offering } of admittedOfferings(requirements, types)) {
    if (!offering.available) continue;
    if (type.name !== instanceType || offering.zone !== zone || offering.capacityType !== 'spot') return false;
    isAdmitted = true;
  }
  return isAdmitted;
}
