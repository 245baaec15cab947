import type * as Ec2 from '@aws-sdk/client-ec2';
import type { Instance } from '../account.js';
import type { Actions, Cloud } from '../cloud.js';
import { stableId } from '../ids.js';
import { findFault } from '../standing-faults.js';
import { describeState, instances, visibleInstances } from './instances.js';
import { list, type Listing } from './listing.js';

const MAINTENANCE_NOTICE_MS = 14 * 86_400_000;

function statusCheck(cloud: Cloud, { id, state }: Instance, check: 'instance' | 'system'): Ec2.InstanceStatusSummary {
  if (state !== 'running') return { Status: 'not-applicable' };
  const failure = findFault(cloud, 'status-check-failed', (fault) => fault.instance === id && fault.check === check);
  if (!failure) return { Status: 'ok', Details: [{ Name: 'reachability', Status: 'passed' }] };
  const ImpairedSince = new Date(failure.injectedMs - failure.seconds * 1000);
  return { Status: 'impaired', Details: [{ Name: 'reachability', Status: 'failed', ImpairedSince }] };
}

function statusOf(cloud: Cloud, instance: Instance): Ec2.InstanceStatus {
  const maintenance = findFault(cloud, 'scheduled-maintenance', (fault) => fault.instance === instance.id);
  return {
    InstanceId: instance.id,
    AvailabilityZone: instance.zone,
    InstanceState: describeState(instance),
    InstanceStatus: statusCheck(cloud, instance, 'instance'),
    SystemStatus: statusCheck(cloud, instance, 'system'),
    Events: maintenance && [
      {
        InstanceEventId: stableId('instance-event', instance.id),
        Code: 'instance-retirement',
        Description: 'The instance is running on degraded hardware',
        NotBefore: new Date(maintenance.injectedMs + MAINTENANCE_NOTICE_MS),
      },
    ],
  };
}

const statuses: Listing<Ec2.InstanceStatus> = {
  keyOf: ({ InstanceId = '' }) => InstanceId,
  fields: {
    'availability-zone': (status) => status.AvailabilityZone,
    'instance-state-name': (status) => status.InstanceState?.Name,
    'instance-status.status': (status) => status.InstanceStatus?.Status,
    'instance-status.reachability': (status) => status.InstanceStatus?.Details?.[0]?.Status,
    'system-status.status': (status) => status.SystemStatus?.Status,
    'system-status.reachability': (status) => status.SystemStatus?.Details?.[0]?.Status,
    'event.code': (status) => status.Events?.map(({ Code }) => Code),
  },
  pageSizes: instances.pageSizes,
  notFound: instances.notFound,
};

export const instanceStatusActions = {
  DescribeInstanceStatus(cloud, request: Ec2.DescribeInstanceStatusRequest): Ec2.DescribeInstanceStatusResult {
    const all = visibleInstances(cloud).map((instance) => statusOf(cloud, instance));
    const { page, NextToken } = list(statuses, all, request, request.InstanceIds);
    return {
      InstanceStatuses: page.filter(
        ({ InstanceState }) => request.IncludeAllInstances || InstanceState?.Name === 'running',
      ),
      NextToken,
    };
  },
} satisfies Actions;
