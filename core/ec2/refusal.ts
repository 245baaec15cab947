import { z } from 'zod';

/**
 * Offerings that EC2 will not sell for now. A field that is absent matches anything: `{capacityType: 'spot'}` is all
 * spot capacity, and `{instanceType, zone, capacityType}` is one offering.
 */
export const refusalSchema = z.object({
  instanceType: z.string().optional(),
  zone: z.string().optional(),
  capacityType: z.enum(['reserved', 'spot', 'on-demand']).optional(),
  reservationId: z.string().optional(),
  placementGroupId: z.string().optional(),
  /** A subnet without free addresses. Its zone stays open while the class has another subnet there. */
  subnetId: z.string().optional(),
  /** EC2's error code, for people. It plays no part in matching. */
  code: z.string().optional(),
});

export type Refusal = z.infer<typeof refusalSchema>;

const MATCHED = ['instanceType', 'zone', 'capacityType', 'reservationId', 'placementGroupId', 'subnetId'] as const;

/** Equal for refusals that cover the same offerings. */
export function refusalKey(refusal: Refusal): string {
  return MATCHED.map((field) => refusal[field] ?? '*').join('/');
}

export function isRefused(refusals: readonly Refusal[], wanted: Refusal): boolean {
  return refusals.some((refusal) =>
    MATCHED.every((field) => refusal[field] === undefined || refusal[field] === wanted[field]),
  );
}

/** How long a refused offering is not asked for again. */
export const SET_ASIDE_MS = 3 * 60_000;
