// Joiner with 1,000 nodes and 10,000 pods, on one sandbox. docs/performance.md has the last figures.
import { Sandbox } from '../support/sandbox-stack.js';
import { report } from './report.js';
import { fill, openPool, thinOut } from './scale/fleet.js';
import { megabytesOf } from './scale/meters.js';
import {
  compare,
  deleteFleet,
  LARGE_FLEET,
  launchFleet,
  measureChurn,
  measureLaunchDelay,
  measureRest,
  measureRestarts,
  SMALL_FLEET,
} from './scale/stages.js';

/** EC2's budget for CreateFleet. */
const [FLEET_BURST, FLEETS_PER_SECOND] = [50, 5];

/** A blank variable is an unset one: the sandbox shortens these periods, and here they have their defaults. */
const DEFAULT_PERIODS = Object.fromEntries(
  [
    ...['AWS_REFRESH_INTERVAL', 'SWEEP_INTERVAL', 'MIN_NODE_LIFETIME', 'EC2_READ_LAG'],
    ...['REGISTRATION_TIMEOUT', 'INITIALIZATION_TIMEOUT', 'REPLACEMENT_TIMEOUT', 'POD_READY_TIMEOUT'],
  ].map((name) => [name, '']),
);

const sandbox = new Sandbox({ env: DEFAULT_PERIODS });

const budgetWaitSeconds = (nodes: number) => (nodes - FLEET_BURST) / FLEETS_PER_SECOND;

try {
  await sandbox.up();
  await openPool(sandbox);
  report('unschedulable pod to CreateFleet, ms', await measureLaunchDelay(sandbox, 'first', 7), 1_000);
  await sandbox.reset();

  const smallLaunch = await launchFleet(sandbox, SMALL_FLEET);
  const smallDeletion = await deleteFleet(sandbox, SMALL_FLEET);
  await sandbox.reset();

  compare('launching', smallLaunch, await launchFleet(sandbox, LARGE_FLEET), budgetWaitSeconds);
  await fill(sandbox, LARGE_FLEET);
  await measureRest(sandbox);
  report('memory until then, peak MB', megabytesOf(sandbox.controller.pid).peak, 800);
  await measureRestarts(sandbox);
  report('unschedulable pod to CreateFleet, ms, in this fleet', await measureLaunchDelay(sandbox, 'later', 5), 1_000);
  await measureChurn(sandbox);
  await thinOut(sandbox);
  // Terminations are sent in batches, which stay within EC2's budget.
  compare('deleting', smallDeletion, await deleteFleet(sandbox, LARGE_FLEET), () => 0);
} finally {
  await sandbox.destroy();
}
