import type { KubeClient } from '../activities/kube/client.js';
import type { Services } from '../activities/services.js';
import type { Duty, DutyContext } from './duty.js';
import type { Takeover } from './takeover.js';
import type { Temporal } from './temporal.js';

export interface Replica {
  services: Services & Pick<DutyContext, 'whyHeld'>;
  /** With no guard on its writes. */
  kube: KubeClient;
  temporal: Temporal;
  takeover: Pick<Takeover, 'assertFree'>;
  leads(term: AbortSignal): boolean;
}

/** What the duties of one kind may do, until the signal aborts. */
export function dutyContextOf(
  replica: Replica,
  runsOn: Duty['runsOn'],
  signal: AbortSignal,
  followsVacancy = false,
): DutyContext {
  const { services, kube, temporal, takeover } = replica;
  const mayDecide = (): boolean =>
    replica.leads(signal) && !services.whyHeld() && services.cache.isCurrent && temporal.isReachable;
  // A leader can be frozen after it has asked `mayDecide`, so each write asks again as it leaves.
  const mayWrite = (): void => {
    if (runsOn !== 'spokesman') takeover.assertFree();
    if (runsOn !== 'everyReplica' && !replica.leads(signal)) throw new Error('this replica no longer leads');
  };
  return { ...services, kube: kube.guardedBy(mayWrite), temporal, signal, mayDecide, followsVacancy };
}
