// What a disruption writes on NodeClaims. From these alone it can be waited for, and undone.
import { z } from 'zod';
import { conditionOf, isTrue, met, type Verdict } from '../api/conditions.js';
import { annotationOf, isDeleting, type KubeObject } from '../api/metadata.js';
import type { NodeClaim } from '../api/nodeclaim.js';
import type { LeaveRequest } from './order.js';

export const MARKS = {
  /** On a candidate, from the decision on: a `Candidacy`. */
  candidacy: 'joiner.sh/disruption',
  /** On a replacement, while that disruption runs: its name. */
  launchedBy: 'joiner.sh/launched-by-disruption',
  /** On a replacement, for good: the claims that it replaces, joined by commas. */
  replaces: 'joiner.sh/replaces',
  /** On a claim whose disruption was undone: a `BackOff`. */
  backOff: 'joiner.sh/disruption-back-off',
  /** On a pool, where `joiner.sh/` is for what users set: the last leave that was granted. */
  lastGrant: 'budget.joiner.sh/last-grant',
} as const;

/** A disruption that cannot make its marks holds up other decisions for no longer than this. */
const MARKING_TAKES_UP_TO_MS = 30_000;
const HOLDER = /^held by disruption ([^\s:]+):/;

const candidacySchema = z.object({
  disruption: z.string(),
  decidedAtMs: z.number(),
  replacements: z.array(z.string()),
  /** The workload pods seen on the node, each with the replacement that is meant for it, if any. */
  pods: z.record(z.string(), z.string().nullable()),
});
export type Candidacy = z.infer<typeof candidacySchema>;

/** An annotation that holds JSON. One that someone has spoilt counts as absent. */
export function readMark<Mark>(object: KubeObject | undefined, key: string, schema: z.ZodType<Mark>): Mark | undefined {
  const text = annotationOf(object, key);
  try {
    return text === undefined ? undefined : schema.parse(JSON.parse(text));
  } catch {
    return undefined;
  }
}

export function candidacyOf(claim: NodeClaim | undefined): Candidacy | undefined {
  return readMark(claim, MARKS.candidacy, candidacySchema);
}

export function replacedBy(claim: NodeClaim): string[] {
  return annotationOf(claim, MARKS.replaces)?.split(',') ?? [];
}

/** The `DisruptionReason` condition. */
export function leaveFor({ disruption, reason, detail }: LeaveRequest): Verdict {
  return met(reason, `held by disruption ${disruption}: ${detail}`);
}

/** Undefined without leave, and empty for leave that names no holder, such as Karpenter's. */
export function leaveHolderOf(claim: NodeClaim | undefined): string | undefined {
  if (!isTrue(claim, 'DisruptionReason')) return undefined;
  return HOLDER.exec(conditionOf(claim, 'DisruptionReason')?.message ?? '')?.[1] ?? '';
}

/** The disruptions whose marks a claim bears. More than one only after a mishap. */
export function disruptionsOf(claim: NodeClaim | undefined): string[] {
  const names = [candidacyOf(claim)?.disruption, leaveHolderOf(claim), annotationOf(claim, MARKS.launchedBy)];
  return [...new Set(names.filter((name) => name !== undefined))];
}

/** The claims in a disruption, and the replacements that still wait for the pods of a draining node. */
export function busyClaims(claims: readonly NodeClaim[]): string[] {
  const draining = new Set(claims.filter(isDeleting).map(({ metadata }) => metadata.name));
  return claims
    .filter((claim) => disruptionsOf(claim).length > 0 || replacedBy(claim).some((name) => draining.has(name)))
    .map(({ metadata }) => metadata.name);
}

/** While a decided disruption lacks its leave or its replacements, a plan would not reckon with it. Until when? */
export function marksAwaitedUntilMs(claims: readonly NodeClaim[], nowMs: number): number | undefined {
  const names = new Set(claims.map(({ metadata }) => metadata.name));
  for (const claim of claims) {
    const candidacy = isDeleting(claim) ? undefined : candidacyOf(claim);
    if (!candidacy) continue;
    const isMarked = leaveHolderOf(claim) !== undefined && candidacy.replacements.every((name) => names.has(name));
    const untilMs = candidacy.decidedAtMs + MARKING_TAKES_UP_TO_MS;
    if (!isMarked && nowMs < untilMs) return untilMs;
  }
  return undefined;
}
