import type { InstanceStatus } from '@aws-sdk/client-ec2';

export interface FailedStatusCheck {
  instanceId: string;
  kind: 'instance' | 'system' | 'scheduledEvent';
  /** When the check began to fail. */
  sinceMs?: number;
}

export const DISRUPTIVE_EVENT_CODES = [
  'instance-reboot',
  'system-reboot',
  'system-maintenance',
  'instance-retirement',
  'instance-stop',
];

/** EC2 lists an event for up to a week after it is over, and says so only in its description. */
const PAST_EVENT = /^\[(Completed|Canceled)\]/i;

export function failedChecksOf(status: InstanceStatus): FailedStatusCheck[] {
  const instanceId = status.InstanceId ?? '';
  const failed: FailedStatusCheck[] = [];
  for (const [kind, summary] of [
    ['instance', status.InstanceStatus],
    ['system', status.SystemStatus],
  ] as const) {
    const detail = summary?.Details?.find(({ Status }) => Status === 'failed');
    if (detail) failed.push({ instanceId, kind, sinceMs: detail.ImpairedSince?.getTime() });
  }
  const isScheduled = status.Events?.some(
    ({ Code = '', Description = '' }) => DISRUPTIVE_EVENT_CODES.includes(Code) && !PAST_EVENT.test(Description),
  );
  if (isScheduled) failed.push({ instanceId, kind: 'scheduledEvent' });
  return failed;
}
