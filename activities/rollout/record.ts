// What a disruption tells its pool's rollout, and asks of it.
import type { NodePool } from '../../core/api/nodepool.js';
import type { Order, Setback } from '../../core/disruption/order.js';
import { describeHalt, haltFor, type Failure } from '../../core/rollout/halt.js';
import { ROLLOUT, rolloutOf, type Rollout, type Source } from '../../core/rollout/record.js';
import { trialOf } from '../../core/rollout/trial.js';
import { done } from '../../core/step.js';
import type { DisruptionStep, OpenDisruption } from '../disruption/open-disruption.js';
import { ignoreGone } from '../kube/client.js';
import { KINDS } from '../kube/kinds.js';
import type { Services } from '../services.js';

async function readSource({ kube }: Services, pool: NodePool): Promise<Source> {
  return { pool, nodeClass: await kube.get(KINDS.nodeClass, pool.spec.template.spec.nodeClassRef.name) };
}

/** A halt stops the moves that are under way. So does a new target, which puts their replacements out of date. */
export async function rolloutBrake(services: Services, order: Order, pool: NodePool): Promise<Setback | undefined> {
  if (order.target === undefined) return undefined;
  const { target = order.target, halt } = rolloutOf(await readSource(services, pool));
  if (halt) return { kind: 'halted', why: describeHalt(pool.metadata.name, halt) };
  if (target === order.target) return undefined;
  return { kind: 'paused', why: `what NodePool ${pool.metadata.name} launches has changed since the decision` };
}

/** Fails the disruption, and halts the rollout if it is part of one. */
export async function failRollout(open: OpenDisruption, failure: Failure): Promise<DisruptionStep> {
  const rollout = await changeRollout(open, (before, source) =>
    before.halt ? before : { ...before, trial: undefined, halt: haltFor(source, failure) },
  );
  return done({ kind: rollout?.halt ? 'halted' : 'failed', why: failure.why });
}

/** Before the drain of a rollout's first node, writes down which pods must be Ready again. */
export async function recordTrial(open: OpenDisruption): Promise<DisruptionStep> {
  const { services, order, candidates } = open;
  const [first] = candidates;
  if (!first || order.target === undefined) return done();
  const trial = trialOf(order, first.claim, await services.kube.podsOn(first.node.metadata.name), Date.now());
  await changeRollout(open, (before) =>
    before.isProved || before.trial || before.halt ? before : { ...before, trial },
  );
  return done();
}

/** Returns the record as written, or nothing if the order is of no rollout or of an earlier one. */
async function changeRollout(
  { services, order }: OpenDisruption,
  change: (before: Rollout, source: Source) => Rollout,
): Promise<Rollout | undefined> {
  const { kube, cache } = services;
  const poolName = order.target && order.candidates[0]?.nodePool;
  const found = poolName ? await kube.get(KINDS.nodePool, poolName) : undefined;
  if (!found) return undefined;
  const { nodeClass } = await readSource(services, found);
  let after: Rollout | undefined;
  const written = await kube
    .update(KINDS.nodePool, found, (pool) => {
      const before = rolloutOf({ pool, nodeClass });
      after = before.target === order.target ? change(before, { pool, nodeClass }) : undefined;
      return after && { metadata: { annotations: { [ROLLOUT]: JSON.stringify(after) } } };
    })
    .catch(ignoreGone);
  if (written) await cache.pools.catchUpWith(written);
  return after;
}
