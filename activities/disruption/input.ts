import { labelOf } from '../../core/api/metadata.js';
import { LABELS } from '../../core/api/names.js';
import { backOffOf } from '../../core/disruption/back-off.js';
import { allowancesOf } from '../../core/disruption/budget-allowance.js';
import type { DisruptionInput } from '../../core/disruption/decision.js';
import { busyClaims } from '../../core/disruption/marks.js';
import { pauseOf } from '../../core/disruption/pause.js';
import { groupBy } from '../../core/scheduling/collections.js';
import { machinesOf } from '../../core/scheduling/machines.js';
import type { Services } from '../services.js';
import { planOptionsOf, takeSnapshot } from '../snapshot.js';

/** All that `planDisruption` looks at. It writes nothing. */
export async function gatherDisruptionInput(
  services: Pick<Services, 'cache' | 'cloud' | 'settings'>,
  lastPodEventMs: DisruptionInput['lastPodEventMs'] = {},
): Promise<DisruptionInput> {
  const { cache, settings } = services;
  const snapshot = await takeSnapshot(services);
  const { pools, claims, nowMs } = snapshot;
  const machinesByPool = groupBy(machinesOf(snapshot), ({ claim }) => labelOf(claim, LABELS.nodePool));
  const allowances = pools.map((pool) => {
    const { name } = pool.metadata;
    const pause = pauseOf(cache.configMap('pause'), name, nowMs);
    return [name, allowancesOf({ pool, machines: machinesByPool.get(name) ?? [], pause, nowMs })] as const;
  });
  const backingOff = claims.filter((claim) =>
    backOffOf(claim, cache.pools.get(labelOf(claim, LABELS.nodePool)), nowMs),
  );
  return {
    snapshot,
    options: planOptionsOf(settings),
    policy: {
      minNodeLifetimeMs: settings.minNodeLifetime,
      minSavingPercent: settings.minSavingPercent,
      spotToSpot: settings.featureGates.SpotToSpotConsolidation,
    },
    allowances: Object.fromEntries(allowances),
    lastPodEventMs,
    replace: [],
    busy: [...busyClaims(claims), ...backingOff.map(({ metadata }) => metadata.name)],
  };
}
