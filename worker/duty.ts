import { readdir } from 'node:fs/promises';
import type { Services } from '../activities/services.js';
import type { Temporal } from './temporal.js';

export interface DutyContext extends Services {
  temporal: Temporal;
  /** Aborts when the duty must stop: at shutdown and, for the leader's, when the Lease is lost. */
  signal: AbortSignal;
  /**
   * Whether this replica leads, sees the cluster as it is, and reaches Temporal. Ask before deciding, and again
   * before acting on a decision: a process can be frozen between the two.
   */
  mayDecide(): boolean;
  /** Why this replica must leave the cluster to Karpenter. Meanwhile `kube` and `cloud` refuse every write. */
  whyHeld: () => string | undefined;
  /** Whether the last leader had gone before this process filled its caches. */
  followsVacancy: boolean;
}

/** Something that the controller keeps doing. Each file in duties/ exports one, as `duty`. */
export interface Duty {
  /** The leader's stop while it is held, but for a `spokesman`, which may then write Joiner's own objects only. */
  runsOn: 'leader' | 'spokesman' | 'everyReplica';
  /** Returns once it is under way. If it throws on a replica that is starting, the controller does not start. */
  start(context: DutyContext): void | Promise<void>;
}

/** In the order of their names, which is the order in which they start. */
export async function loadDuties(): Promise<Duty[]> {
  const folder = new URL('duties/', import.meta.url);
  const files = (await readdir(folder))
    .sort()
    .map((file) => import(new URL(file, folder).href) as Promise<{ duty: Duty }>);
  return (await Promise.all(files)).map(({ duty }) => duty);
}
