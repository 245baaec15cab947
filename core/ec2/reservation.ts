import type { CapacityReservation } from '@aws-sdk/client-ec2';
import { formatTimestamp } from '../api/duration.js';
import type { NodeClassStatus } from './image.js';

export type ResolvedReservation = NonNullable<NodeClassStatus['capacityReservations']>[number];

/** EC2 starts to end a capacity block's instances 30 minutes early. This leaves ten more for the drain. */
const BLOCK_EXPIRES_EARLY_MS = 40 * 60_000;

/** The usable reservations, as a class's status lists them. */
export function resolveReservations(described: CapacityReservation[], nowMs: number): ResolvedReservation[] {
  return described
    .flatMap((reservation): ResolvedReservation | [] => {
      const { InstanceMatchCriteria: instanceMatchCriteria, EndDate } = reservation;
      const reservationType: string = reservation.ReservationType || 'default';
      const endsAtMs = EndDate?.getTime() ?? Infinity;
      if (endsAtMs <= nowMs || (instanceMatchCriteria !== 'open' && instanceMatchCriteria !== 'targeted')) return [];
      if (reservationType !== 'default' && reservationType !== 'capacity-block') return [];
      return {
        id: reservation.CapacityReservationId ?? '',
        ownerID: reservation.OwnerId ?? '',
        availabilityZone: reservation.AvailabilityZone ?? '',
        instanceType: reservation.InstanceType ?? '',
        instanceMatchCriteria,
        reservationType,
        interruptible: reservation.Interruptible ?? false,
        state:
          reservationType === 'capacity-block' && nowMs >= endsAtMs - BLOCK_EXPIRES_EARLY_MS ? 'expiring' : 'active',
        ...(EndDate && { endTime: formatTimestamp(endsAtMs) }),
      };
    })
    .sort((one, other) => one.id.localeCompare(other.id));
}
