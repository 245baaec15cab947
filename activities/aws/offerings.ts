import { annotationOf } from '../../core/api/metadata.js';
import type { EC2NodeClass } from '../../core/api/nodeclass.js';
import { RECORDS } from '../../core/api/records.js';
import { digestOf } from '../../core/digest.js';
import type { InstanceType } from '../../core/ec2/instance-type.js';
import { buildInstanceTypes, memoryKey, type Market } from '../../core/ec2/instance-types.js';
import { refusalKey, type Refusal } from '../../core/ec2/refusal.js';
import { correctTypes, roomReportsOf } from '../../core/ec2/reported-room.js';
import { ExpiringCache } from '../expiring-cache.js';
import type { Aws } from './clients.js';
import type { Discovery } from './discovery.js';
import type { MarketFeed } from './market.js';
import type { SubnetAddresses } from './subnet-addresses.js';

const MAX_CLASSES = 500;
const IDLE_LIST_LIFE_MS = 10 * 60_000;
const MAX_LEARNED_MEMORIES = 5000;

/** Each class's instance types, with what launches and nodes have taught this process. */
export class Offerings {
  private readonly setAsideUntil = new Map<string, { refusal: Refusal; untilMs: number }>();
  private readonly memoryBytes = new Map<string, number>();
  private memoryVersion = 0;
  private readonly lists = new ExpiringCache<{ market: Market; inputs: string; types: InstanceType[] }>({
    max: MAX_CLASSES,
    ttl: IDLE_LIST_LIFE_MS,
    updateAgeOnGet: true,
  });

  constructor(
    private readonly aws: Aws,
    private readonly feed: MarketFeed,
    private readonly discovery: Discovery,
    private readonly addresses: SubnetAddresses,
  ) {}

  /** From the class's status. The same array comes back while nothing has changed. */
  async instanceTypes(nodeClass: EC2NodeClass): Promise<InstanceType[]> {
    const [types, network] = await Promise.all([
      this.ignoringAddresses(nodeClass),
      this.addresses.networkOf(nodeClass),
    ]);
    return network ? this.addresses.limit(types, network, this.refusals()) : types;
  }

  /** As if every subnet had addresses to spare. */
  async ignoringAddresses(nodeClass: EC2NodeClass): Promise<InstanceType[]> {
    const { amis, subnets = [], capacityReservations } = nodeClass.status ?? {};
    const [market, placementGroup, reservations] = await Promise.all([
      this.feed.current(),
      this.discovery.placementGroup(nodeClass, 'latest'),
      capacityReservations?.length ? this.discovery.reservations(nodeClass, 'latest') : [],
    ]);
    const room = reservations.map(
      (each) => [each.CapacityReservationId ?? '', each.AvailableInstanceCount ?? 0] as const,
    );
    const refusals = this.refusals();
    const hasPublicSubnet = this.discovery.knownSubnetsOf(nodeClass).some((subnet) => subnet.MapPublicIpOnLaunch);
    // Status lists subnets by their free addresses, and that order changes nothing here.
    const subnetIds = subnets.map(({ id }) => id).sort();
    const inputs = digestOf([
      nodeClass.spec,
      subnetIds,
      hasPublicSubnet,
      capacityReservations,
      placementGroup,
      room,
      refusals,
      this.memoryVersion,
      annotationOf(nodeClass, RECORDS.reportedRoom),
    ]);

    const key = digestOf([nodeClass.metadata.name, amis]);
    const cached = this.lists.get(key);
    if (cached?.market === market && cached.inputs === inputs) return cached.types;
    const findings = {
      placementGroup,
      hasPublicSubnet,
      refusals,
      reservationRoom: new Map(room),
      memoryBytes: this.memoryBytes,
    };
    const predicted = buildInstanceTypes(market, nodeClass, this.aws.settings, findings);
    const types = correctTypes(predicted, roomReportsOf(nodeClass));
    this.lists.set(key, { market, inputs, types });
    return types;
  }

  setAside(refusals: readonly Refusal[], untilMs: number): void {
    for (const refusal of refusals) {
      const key = refusalKey(refusal);
      if (untilMs > (this.setAsideUntil.get(key)?.untilMs ?? 0)) this.setAsideUntil.set(key, { refusal, untilMs });
    }
  }

  refusals(): Refusal[] {
    const nowMs = Date.now();
    for (const [key, { untilMs }] of this.setAsideUntil) if (untilMs <= nowMs) this.setAsideUntil.delete(key);
    return [...this.setAsideUntil.values()].map(({ refusal }) => refusal);
  }

  /** The lowest report wins. It counts while the type maps to that image, whose kernel decides what is left. */
  learnMemory(instanceType: string, imageId: string, memoryBytes: number): void {
    const key = memoryKey(instanceType, imageId);
    if (!(memoryBytes > 0 && memoryBytes < (this.memoryBytes.get(key) ?? Infinity))) return;
    const [oldest] = this.memoryBytes.keys();
    if (oldest && this.memoryBytes.size >= MAX_LEARNED_MEMORIES) this.memoryBytes.delete(oldest);
    this.memoryBytes.set(key, memoryBytes);
    this.memoryVersion++;
  }
}
