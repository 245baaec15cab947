import type { Subnet } from '@aws-sdk/client-ec2';
import { isStanding } from '../../core/ec2/instance.js';
import { AMPLE_ADDRESSES } from '../../core/ec2/subnet-room.js';
import { ExpiringCache } from '../expiring-cache.js';
import type { Instances } from './instances.js';

/** By then a node has the addresses of its planned pods, or is not going to. */
export const BOOT_MS = 10 * 60_000;
const MAX_NODES = 10_000;

/** A subnet as EC2 described it. */
export interface CountedSubnet extends Subnet {
  /** By instance id: the addresses of booting nodes that its count of free ones is known to leave out already. */
  attached: ReadonlyMap<string, number>;
}

interface BootingNode {
  zone: string;
  /** Until it is known, the node counts against each subnet of its zone. */
  subnetId?: string;
  /** All that it will have, once its planned pods run. */
  addresses: number;
}

/** New instances. They attach their pods' addresses minutes after the launch, and only then does EC2 count those. */
export class BootingNodes {
  private readonly nodes = new ExpiringCache<BootingNode>({ max: MAX_NODES, ttl: BOOT_MS });

  constructor(private readonly instances: Instances) {}

  add(instanceId: string, node: BootingNode, launchedAtMs = Date.now()): void {
    const ttl = Math.ceil(launchedAtMs + BOOT_MS - Date.now());
    if (ttl > 0 && !this.nodes.has(instanceId)) this.nodes.set(instanceId, node, { ttl });
  }

  /** The addresses that they are still to take from a subnet. */
  stillToTake(subnet: CountedSubnet): number {
    return this.nodesIn(subnet).reduce(
      (sum, [id, { addresses }]) => sum + Math.max(0, addresses - (subnet.attached.get(id) ?? 0)),
      0,
    );
  }

  /**
   * What each has attached so far, to be asked before the subnets are described again. EC2 is asked only about subnets
   * that are running short. A node of which it says nothing counts as having attached nothing.
   */
  async attachedIn(subnets: readonly CountedSubnet[]): Promise<Map<string, number>> {
    const isShort = (subnet: CountedSubnet): boolean =>
      (subnet.AvailableIpAddressCount ?? 0) - this.stillToTake({ ...subnet, attached: new Map() }) < AMPLE_ADDRESSES;
    const attached = new Map<string, number>();
    const nodes = new Map(subnets.filter(isShort).flatMap((subnet) => this.nodesIn(subnet)));
    await Promise.allSettled(
      [...nodes].map(async ([id, node]) => {
        const instance = await this.instances.describe(id);
        if (!instance) return;
        node.subnetId ??= instance.subnetId;
        attached.set(id, isStanding(instance) ? (instance.addresses ?? 0) : Infinity);
      }),
    );
    return attached;
  }

  private nodesIn({ SubnetId, AvailabilityZone }: Subnet): [string, BootingNode][] {
    return [...this.nodes.entries()].filter(([, { zone, subnetId }]) =>
      subnetId ? subnetId === SubnetId : zone === AvailabilityZone,
    );
  }
}
