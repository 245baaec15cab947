import { proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../activities/index.js';

/** Every activity is safe to repeat, and is tried until it answers: an outage delays a process and never ends one. */
export const activities = proxyActivities<Activities>({
  startToCloseTimeout: '5m',
  // How soon another worker takes over from one that died.
  heartbeatTimeout: '5s',
  retry: { initialInterval: '500ms', maximumInterval: '10s' },
});
