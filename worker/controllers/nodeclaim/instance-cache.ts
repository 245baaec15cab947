import type { Cloud } from '../../../activities/aws/cloud.js';
import { ExpiringCache } from '../../../activities/expiring-cache.js';
import type { NodeClaim } from '../../../core/api/nodeclaim.js';
import type { InstanceFacts } from '../../../core/drift/drift.js';
import { instanceIdOf } from '../../../core/ec2/provider-id.js';

const REMEMBERED_MS = 5 * 60_000;
const MAX_INSTANCES = 20_000;

/**
 * A cache of each instance's subnet, security groups and reservation. They seldom change, and asking for all of them is
 * costly.
 */
export class InstanceCache {
  private readonly known = new ExpiringCache<InstanceFacts>({ max: MAX_INSTANCES, ttl: REMEMBERED_MS });

  constructor(private readonly cloud: Pick<Cloud, 'describeInstance'>) {}

  /** Undefined if EC2 did not answer, or did not show the instance as running. */
  of(claim: NodeClaim): InstanceFacts | undefined {
    return this.known.get(claim.status?.providerID ?? '');
  }

  learn(claims: readonly NodeClaim[]): Promise<void> {
    return this.relearn(claims.filter((claim) => !this.of(claim)));
  }

  async relearn(claims: readonly NodeClaim[]): Promise<void> {
    const asked = claims.map(async ({ status: { providerID = '' } = {} }) => {
      this.known.delete(providerID);
      const id = instanceIdOf(providerID);
      const instance = id === undefined ? undefined : await this.cloud.describeInstance(id).catch(() => undefined);
      if (instance?.state !== 'running') return;
      const { subnetId, securityGroupIds, reservationId } = instance;
      this.known.set(providerID, { subnetId, securityGroupIds, reservationId });
    });
    await Promise.all(asked);
  }
}
