import type { Subnet } from '@aws-sdk/client-ec2';
import { labelOf } from '../../core/api/metadata.js';
import { LABELS } from '../../core/api/names.js';
import type { NodeClaim } from '../../core/api/nodeclaim.js';
import type { EC2NodeClass } from '../../core/api/nodeclass.js';
import { digestOf } from '../../core/digest.js';
import { traitsOf } from '../../core/ec2/family.js';
import type { InstanceType } from '../../core/ec2/instance-type.js';
import type { LaunchedInstance } from '../../core/ec2/instance.js';
import { plannedPodCount, type LaunchCandidate } from '../../core/ec2/launch-choice.js';
import { instanceIdOf } from '../../core/ec2/provider-id.js';
import type { Refusal } from '../../core/ec2/refusal.js';
import { AMPLE_ADDRESSES, withinRooms, withPodLimits, type SubnetRoom } from '../../core/ec2/subnet-room.js';
import { chooseSubnets } from '../../core/ec2/subnet.js';
import { addressesFor, type VpcCni } from '../../core/ec2/vpc-cni.js';
import { reachedAtMs } from '../../core/nodeclaim/startup.js';
import { ExpiringCache } from '../expiring-cache.js';
import { BOOT_MS, type BootingNodes, type CountedSubnet } from './booting-nodes.js';
import type { Aws } from './clients.js';
import type { Discovery } from './discovery.js';
import { describeError } from './errors.js';
import { Lookup } from './lookup.js';
import { periodMs } from './settings.js';

/** A request that is neither sent nor prepared again within this time has been given up. */
const HOLD_MS = 60_000;
const MAX_HOLDS = 10_000;

/** A class whose nodes give their pods addresses from their own subnet. */
export interface PodNetwork {
  nodeClass: EC2NodeClass;
  cni: VpcCni;
  subnets: CountedSubnet[];
  /** Those from which the CNI takes further addresses by itself. */
  podSubnets: Subnet[];
}

/** What a launch may ask for. `subnets` is by zone. */
export interface Placeable {
  candidates: LaunchCandidate[];
  subnets: Record<string, string>;
}

/** The addresses of a request that has no answer yet. EC2 chooses the type and zone, so each subnet holds the most. */
interface Hold {
  bySubnet: Map<string, number>;
  byType: Map<string, number>;
}

/** The free addresses of subnets, less what the launches under way will take. */
export class SubnetAddresses {
  private readonly cni: Lookup<VpcCni | undefined>;
  /** By the claim's UID, or the fleet's id. */
  private readonly holds = new ExpiringCache<Hold>({ max: MAX_HOLDS, ttl: HOLD_MS });
  private readonly limited = new WeakMap<InstanceType[], { inputs: string; types: InstanceType[] }>();

  constructor(
    private readonly aws: Aws,
    private readonly discovery: Discovery,
    private readonly booting: BootingNodes,
  ) {
    this.cni = new Lookup(periodMs(aws.settings, 'cluster'));
  }

  /** Undefined if pods get their addresses in another way. Not knowing how is no reason to launch nothing. */
  async networkOf(nodeClass: EC2NodeClass): Promise<PodNetwork | undefined> {
    try {
      const cni = await this.cniOf(nodeClass);
      if (!cni) return undefined;
      const subnets = await this.discovery.subnets(nodeClass, 'latest');
      const vpcId = cni.subnetDiscovery && subnets[0]?.VpcId;
      return { nodeClass, cni, subnets, podSubnets: vpcId ? await this.discovery.podSubnets(vpcId) : [] };
    } catch (error) {
      const facts = { nodeClass: nodeClass.metadata.name, error: describeError(error) };
      this.aws.log.warn(facts, "cannot count the addresses for a class's pods");
      return undefined;
    }
  }

  /** The types as the planners are to see them. The same array comes back while nothing has changed. */
  limit(types: InstanceType[], network: PodNetwork, refusals: readonly Refusal[]): InstanceType[] {
    const short = [...this.roomsOf(network, refusals, []).rooms].filter(([, { free }]) => free < AMPLE_ADDRESSES);
    if (short.length === 0) return types;
    const inputs = digestOf([short.sort(), network.cni]);
    const known = this.limited.get(types);
    if (known?.inputs === inputs) return known.types;
    const limited = withPodLimits(types, new Map(short), network.cni);
    this.limited.set(types, { inputs, types: limited });
    return limited;
  }

  /** Keeps addresses for a request, beside those of the others. Undefined if it must wait for their answers. */
  hold(
    key: string,
    network: PodNetwork,
    refusals: readonly Refusal[],
    launch: { claim: NodeClaim; count: number; candidates: LaunchCandidate[] },
  ): Placeable | undefined {
    this.holds.delete(key);
    const { cni } = network;
    const [pods, count] = [plannedPodCount(launch.claim), launch.count];
    const { subnets, rooms } = this.roomsOf(network, refusals, [...this.holds.values()]);
    const needsVariety = launch.claim.spec.requirements.some(({ minValues }) => minValues !== undefined);
    const candidates = withinRooms(launch.candidates, rooms, cni, { pods, count, needsVariety });
    if (!candidates) return undefined;

    const hold: Hold = { bySubnet: new Map(), byType: new Map() };
    for (const { type, offering } of candidates) {
      const addresses = type.interfaces ? addressesFor(pods, type.interfaces, cni) : 0;
      const subnetId = subnets[offering.zone] ?? '';
      hold.byType.set(type.name, addresses);
      hold.bySubnet.set(subnetId, Math.max(hold.bySubnet.get(subnetId) ?? 0, count * addresses));
    }
    this.holds.set(key, hold);
    return { candidates, subnets };
  }

  /** The request is to be sent at that time, or again. */
  keep(key: string, sendAtMs: number): void {
    const hold = this.holds.get(key);
    if (hold) this.holds.set(key, hold, { ttl: Math.max(0, sendAtMs - Date.now()) + HOLD_MS });
  }

  /** The request is answered, and its instances take the place of its hold. */
  settle(key: string, instances: readonly LaunchedInstance[]): void {
    const hold = this.holds.get(key);
    this.holds.delete(key);
    for (const { id, instanceType, zone, subnetId } of instances) {
      const addresses = hold?.byType.get(instanceType);
      if (addresses) this.booting.add(id, { zone, subnetId, addresses });
    }
  }

  /** Counts a claim's instance, which another replica or an earlier process may have launched. */
  async expect(claim: NodeClaim, nodeClass: EC2NodeClass, typesOf: () => Promise<InstanceType[]>): Promise<void> {
    const launchedAtMs = reachedAtMs(claim, 'Launched');
    const cni = Date.now() < launchedAtMs + BOOT_MS && (await this.cniOf(nodeClass));
    if (!cni) return;
    const [id, zone] = [instanceIdOf(claim.status?.providerID), labelOf(claim, LABELS.zone)];
    const interfaces = (await typesOf()).find(({ name }) => name === labelOf(claim, LABELS.instanceType))?.interfaces;
    if (!id || !zone || !interfaces) return;
    const addresses = addressesFor(plannedPodCount(claim), interfaces, cni);
    this.booting.add(id, { zone, addresses }, launchedAtMs);
    this.holds.delete(claim.metadata.uid ?? '');
  }

  private async cniOf(nodeClass: EC2NodeClass): Promise<VpcCni | undefined> {
    const { vpcCni } = this.aws.settings;
    // The pods of Windows nodes get their addresses from EKS's own controller.
    const cni = vpcCni && !traitsOf(nodeClass).windowsBuild ? await this.cni.latest('cni', vpcCni) : undefined;
    return cni && { ...cni, prefixesAtLaunch: nodeClass.spec.ipPrefixCount };
  }

  /** Each zone's emptiest subnet and its room. A zone in which the CNI has another subnet to draw on has no limit. */
  private roomsOf(
    { nodeClass, subnets: described, podSubnets }: PodNetwork,
    refusals: readonly Refusal[],
    holds: readonly Hold[],
  ): { subnets: Record<string, string>; rooms: Map<string, SubnetRoom> } {
    const bySubnet = new Map<string, SubnetRoom>();
    for (const subnet of described) {
      const { SubnetId: id = '', AvailableIpAddressCount = 0 } = subnet;
      const toCome = holds.reduce((sum, hold) => sum + (hold.bySubnet.get(id) ?? 0), this.booting.stillToTake(subnet));
      bySubnet.set(id, {
        free: AvailableIpAddressCount - toCome,
        isContended: toCome > 0,
        isHeld: holds.some((hold) => hold.bySubnet.has(id)),
      });
    }
    const subnets = chooseSubnets(nodeClass, new Map([...bySubnet].map(([id, { free }]) => [id, free])), refusals);
    const rooms = new Map<string, SubnetRoom>();
    for (const [zone, id] of Object.entries(subnets)) {
      const room = bySubnet.get(id);
      const hasOther = podSubnets.some(
        ({ AvailabilityZone, SubnetId }) => AvailabilityZone === zone && SubnetId !== id,
      );
      if (room && !hasOther) rooms.set(zone, room);
    }
    return { subnets, rooms };
  }
}
