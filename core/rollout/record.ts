// How far a pool's rollout has got. It is kept on the pool, so neither a restart nor a lost Temporal forgets it.
import { z } from 'zod';
import { isReady } from '../api/conditions.js';
import { annotationOf } from '../api/metadata.js';
import type { EC2NodeClass } from '../api/nodeclass.js';
import type { NodePool } from '../api/nodepool.js';
import { readMark } from '../disruption/marks.js';
import { RESUMED_AT } from '../disruption/pause.js';
import { digestOf } from '../ec2/digest.js';
import type { ResolvedImage } from '../ec2/image.js';

export const ROLLOUT = 'rollout.joiner.sh/state';

export const imageSchema = z.custom<ResolvedImage>(
  (value) =>
    z.object({ id: z.string(), requirements: z.array(z.object({ key: z.string() })) }).safeParse(value).success,
);

const trialSchema = z.object({
  disruption: z.string(),
  /** The old node's claim, and the AMI that it ran. */
  claim: z.string(),
  imageId: z.string().optional(),
  /** A pod that its owner creates from then on stands for one that moved. */
  decidedAtMs: z.number(),
  drainsFromMs: z.number(),
  /** How many Ready pods moved, by the UID of their owner. */
  moved: z.record(z.string(), z.number()),
});

const haltSchema = z.object({
  reason: z.enum(['ReplacementFailed', 'PodNotReady']),
  why: z.string(),
  /** The pool's `joiner.sh/resumed-at` at the time. Any other value ends the halt, whatever the clocks say. */
  resumedAt: z.string().optional(),
  /** By the id of each bad AMI: the last good one of its kind. */
  standIns: z.record(z.string(), imageSchema),
});

const rolloutSchema = z.object({
  target: z.string().optional(),
  /** When the target was first seen, or the pool resumed. */
  sinceMs: z.number().optional(),
  isProved: z.boolean().optional(),
  trial: trialSchema.optional(),
  halt: haltSchema.optional(),
});

export type Trial = z.infer<typeof trialSchema>;
export type Halt = z.infer<typeof haltSchema>;
export type Rollout = z.infer<typeof rolloutSchema>;

/** A pool and the class that it names. */
export interface Source {
  pool: NodePool;
  nodeClass: EC2NodeClass | undefined;
}

/** A digest of what the pool would launch now. Undefined while its class is not Ready. */
export function targetOf({ pool, nodeClass }: Source): string | undefined {
  if (!nodeClass || !isReady(nodeClass)) return undefined;
  const { amis, subnets, securityGroups } = nodeClass.status ?? {};
  const found = [amis, subnets, securityGroups].map((list = []) => list.map(({ id }) => id).sort());
  return digestOf([pool.spec.template, nodeClass.spec, found]).slice(-12);
}

/** The record, as far as it still holds. A new target starts afresh, and so does a halted pool that is resumed. */
export function rolloutOf(source: Source): Rollout {
  const [target, stored] = [targetOf(source), readMark(source.pool, ROLLOUT, rolloutSchema)];
  const isResumed = stored?.halt && stored.halt.resumedAt !== annotationOf(source.pool, RESUMED_AT);
  return stored && !isResumed && (target ?? stored.target) === stored.target ? stored : { target };
}
