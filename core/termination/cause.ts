/** The causes that end a claim before it ever had an instance. */
export const LAUNCH_FAILURES = ['InsufficientCapacity', 'NodeClassNotReady', 'LaunchTimeout'] as const;

/** What ended a node, as `joiner history` reports it. */
export type Cause =
  | (typeof LAUNCH_FAILURES)[number]
  | 'RegistrationTimeout'
  | 'InitializationTimeout'
  | 'Deleted'
  | 'NodePoolDeleted'
  | 'NodeClassDeleted'
  | 'Uninstalled'
  | 'ScaledDown'
  | 'InstanceGone'
  | 'Empty'
  | 'Underutilized'
  | 'Drifted'
  | 'ReplacementUnused'
  | 'Expired'
  | 'Unhealthy'
  | 'SpotInterrupted'
  | 'ScheduledMaintenance'
  | 'InstanceStopped'
  | 'InstanceTerminated'
  | 'ReservationEnded';

export interface Ending {
  cause: Cause;
  detail: string;
  deadlineMs?: number;
}
