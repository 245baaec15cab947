import { KINDS } from '../../activities/kube/kinds.js';
import { writeStatus } from '../../activities/kube/status.js';
import { NODEPOOL_HASH_VERSION, nodePoolHash } from '../../core/api/hash.js';
import { labelOf } from '../../core/api/metadata.js';
import { ANNOTATIONS, FINALIZERS, LABELS } from '../../core/api/names.js';
import type { NodePool } from '../../core/api/nodepool.js';
import { formatResources } from '../../core/api/quantity.js';
import { POOL_READY_NEEDS, poolVerdicts } from '../../core/lifecycle/nodepool-status.js';
import { poolUsage } from '../../core/scheduling/machines.js';
import type { Duty, DutyContext } from '../duty.js';
import { WorkQueue } from '../work-queue.js';

const COUNTER_DEBOUNCE_MS = 1_000;

/** Keeps each pool's finalizer, hash, conditions and counters. */
export const duty: Duty = {
  runsOn: 'leader',
  start(context) {
    const { cache, signal } = context;
    const queue = new WorkQueue(context, 'update a NodePool', async (name) => {
      const pool = cache.pools.get(name);
      if (pool) await update(context, pool);
    });
    cache.pools.subscribe(signal, (pool) => pool && queue.add(pool.metadata.name));
    cache.classes.subscribe(signal, () => cache.pools.list().forEach(({ metadata }) => queue.add(metadata.name)));
    cache.claims.subscribe(signal, (claim, previous) => {
      const poolName = labelOf(claim ?? previous, LABELS.nodePool);
      if (poolName) queue.add(poolName, COUNTER_DEBOUNCE_MS);
    });
  },
};

async function update(context: DutyContext, cached: NodePool): Promise<void> {
  const { kube, cache } = context;
  const guarded = await kube.addFinalizer(KINDS.nodePool, cached, FINALIZERS.nodePool);
  const pool = await kube.update(KINDS.nodePool, guarded, (current) => ({
    metadata: {
      annotations: {
        [ANNOTATIONS.nodePoolHash]: nodePoolHash(current),
        [ANNOTATIONS.nodePoolHashVersion]: NODEPOOL_HASH_VERSION,
      },
    },
  }));
  const nodeClass = cache.classes.get(pool.spec.template.spec.nodeClassRef.name);
  const usage = poolUsage(pool.metadata.name, { claims: cache.claims.list(), nodes: cache.nodes.list() });
  const cleared = Object.fromEntries(Object.keys(pool.status?.resources ?? {}).map((resource) => [resource, null]));
  await writeStatus(context, KINDS.nodePool, pool, {
    verdicts: poolVerdicts(pool, nodeClass),
    readyNeeds: POOL_READY_NEEDS,
    fields: {
      nodes: usage.nodes,
      resources: { ...cleared, ...formatResources(usage) },
      nodeClassObservedGeneration: nodeClass?.metadata.generation,
    },
  });
}
