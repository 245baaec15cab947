import { BUCKETS, Meters } from './meters.js';

/** The planner, timed. */
export function timedPlanner<Args extends unknown[], Plan>(
  plan: (...args: Args) => Promise<Plan>,
  signal: AbortSignal,
): (...args: Args) => Promise<Plan> {
  const took = new Meters(signal).histogram(
    'karpenter_scheduler_scheduling_duration_seconds',
    'Plans for pending pods',
    ['controller'],
    BUCKETS.call,
  );
  return async (...args) => {
    const startMs = performance.now();
    const planned = await plan(...args);
    took({ controller: 'provisioner' }, (performance.now() - startMs) / 1000);
    return planned;
  };
}
