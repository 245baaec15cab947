import pLimit from 'p-limit';
import { readPauses, writePauses, type Access } from '../../activities/disruption/pauses.js';
import { ExpiringCache } from '../../activities/expiring-cache.js';
import { ignoreGone, type KubeClient } from '../../activities/kube/client.js';
import { hasStatus, isRefusal } from '../../activities/kube/connection.js';
import type { Services } from '../../activities/services.js';
import { KINDS } from '../../activities/kube/kinds.js';
import { formatTimestamp } from '../../core/api/duration.js';
import { annotationOf, isDeleting } from '../../core/api/metadata.js';
import type { NodeClaim } from '../../core/api/nodeclaim.js';
import { RECORDS } from '../../core/api/records.js';
import { takeoverPause } from '../../core/nodepool/pause.js';
import { adoption, needsAdoption } from '../../core/takeover/inheritance.js';

const CONCURRENT_WRITES = 16;
/** Few enough that a round ends, and the Lease is renewed, well before it lapses. */
const ADOPTIONS_PER_ROUND = 300;
const RETRY_REFUSED_MS = 60_000;
const MAX_REFUSED = 20_000;

/** Pauses the cluster and the class deletions that are under way: once for each takeover, whoever repeats it. */
export async function pauseForTakeover(access: Access, takeover: string): Promise<void> {
  const data = takeoverPause((await access.kube.list(KINDS.nodeClass)).filter(isDeleting));
  const annotations = { [RECORDS.pausedForTakeover]: takeover };
  await writePauses(
    access,
    { annotations, data },
    (stored) => annotationOf(stored, RECORDS.pausedForTakeover) !== takeover,
  );
}

export async function hasTakenOverBefore(access: Access): Promise<boolean> {
  return annotationOf(await readPauses(access), RECORDS.pausedForTakeover) !== undefined;
}

/** The claims that wait to be adopted. One that the API server will not let Joiner change is set aside for a while. */
export class Adoptions {
  private readonly waiting = new Map<string, NodeClaim>();
  private readonly refused = new ExpiringCache<true>({ max: MAX_REFUSED, ttl: RETRY_REFUSED_MS });

  constructor(private readonly services: Pick<Services, 'cache' | 'events'>) {}

  watch(signal: AbortSignal): void {
    this.services.cache.claims.subscribe(signal, (claim, previous) => {
      if (claim && needsAdoption(claim)) this.waiting.set(claim.metadata.name, claim);
      else this.waiting.delete(previous?.metadata.name ?? '');
    });
  }

  get due(): NodeClaim[] {
    return [...this.waiting.values()].filter(({ metadata }) => !this.refused.has(metadata.name));
  }

  /** Adopts a round's worth, and says whether that was all. */
  async adoptSome(kube: KubeClient): Promise<boolean> {
    const { due } = this;
    await pLimit(CONCURRENT_WRITES).map(due.slice(0, ADOPTIONS_PER_ROUND), (claim) => this.adopt(kube, claim));
    return due.length <= ADOPTIONS_PER_ROUND;
  }

  private async adopt(kube: KubeClient, claim: NodeClaim): Promise<void> {
    const { cache, events } = this.services;
    const traces = { node: cache.nodeOf(claim), pools: cache.pools.list() };
    const now = formatTimestamp(Date.now());
    try {
      await kube.update(KINDS.nodeClaim, claim, (current) => ({ metadata: adoption(current, traces, now) }));
    } catch (error) {
      // An admission webhook that is down or too slow is answered for with a 500.
      if (!isRefusal(error) && !hasStatus(error, 500)) return ignoreGone(error);
      this.refused.set(claim.metadata.name, true);
      events.warning(KINDS.nodeClaim, claim, 'AdoptionRefused', `It cannot be adopted: ${error.message}`);
    }
  }
}
