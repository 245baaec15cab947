// Launching 1,000 nodes and deleting their class, against the same with 100. docs/performance.md has the last figures.
import { onSandbox } from './scale/bench-sandbox.js';
import { compare, deleteFleet, LARGE_FLEET, launchFleet, measurePodList, SMALL_FLEET } from './scale/stages.js';

/** EC2's budget for CreateFleet. */
const [FLEET_BURST, FLEETS_PER_SECOND] = [50, 5];

const budgetWaitSeconds = (nodes: number) => (nodes - FLEET_BURST) / FLEETS_PER_SECOND;

await onSandbox(async (sandbox) => {
  const smallLaunch = await launchFleet(sandbox, SMALL_FLEET);
  const smallDeletion = await deleteFleet(sandbox, SMALL_FLEET);
  await measurePodList(sandbox);
  await sandbox.reset();

  compare('launching', smallLaunch, await launchFleet(sandbox, LARGE_FLEET), budgetWaitSeconds);
  // Terminations are sent in batches, which stay within EC2's budget.
  compare('deleting', smallDeletion, await deleteFleet(sandbox, LARGE_FLEET), () => 0);
  await measurePodList(sandbox);
});
