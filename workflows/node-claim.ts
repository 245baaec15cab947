import { patched } from '@temporalio/workflow';
import type { ObjectRef } from '../core/api/metadata.js';
import { activities, localActivities, queuedActivities, type NodeActivities } from './activities.js';
import { Process, runProcess } from './process.js';

const MAX_RELAUNCH_PAUSE_MS = 30_000;

/** One NodeClaim's life. Once the claim is deleted, by anyone and for any cause, the steps up to Serving are done. */
export async function nodeClaim(claim: ObjectRef): Promise<void> {
  const isLocal = patched('local-activities');
  const process = new Process(claim, isLocal);
  const { main, drains } = isLocal ? localActivities(() => process.publish()) : queuedActivities;
  await runProcess(
    claim,
    (signal) => drains.forceNodeClaim(claim, signal),
    async () => {
      await launch(process, main, claim);
      // A step that the timeline shows to be done would answer so at once, which is not worth an activity.
      const isEnding = (): boolean => process.timeline?.cause !== undefined;
      const isInitialized = (): boolean => !!process.timeline?.events.some(({ event }) => event === 'Initialized');
      if (!isEnding() && !isInitialized()) {
        await process.step('Registering', () => main.registerNode(claim));
        if (!isLocal || !isInitialized()) await process.step('Initializing', () => main.initializeNode(claim));
      }
      // A serving node is woken when it is to be drained.
      if (!isEnding()) await process.step('Serving', (wasWoken) => (wasWoken ? drains : main).serve(claim));
      const drained = await process.step('Draining', () => drains.drainNode(claim, process.timeline));
      if (drained !== 'withoutVolumes')
        await process.step('DetachingVolumes', () => drains.detachVolumes(claim, process.timeline));
      await process.step('Terminating', () => main.terminateInstance(claim, process.timeline));
      // A run that is replayed after the claim has gone cannot read its cause again, so that must be in the history first.
      const isRecorded = process.recordedTimeline?.cause !== undefined;
      if (!isRecorded) process.publish();
      await process.step('Releasing', () => (isRecorded ? main : activities).releaseNodeClaim(claim, process.timeline));
    },
    process,
  );
}

/** The request enters the history before it is sent, so that a retry repeats it exactly and EC2 launches once. */
async function launch(process: Process, main: NodeActivities['main'], claim: ObjectRef): Promise<void> {
  for (let pauseMs = 1_000; ; pauseMs = Math.min(2 * pauseMs, MAX_RELAUNCH_PAUSE_MS)) {
    const prepared = await process.step('Launching', () => main.prepareLaunch(claim));
    if (!prepared) return;
    process.publish();
    const outcome = await process.step('Launching', () => activities.sendLaunch(claim, prepared));
    if (outcome === 'launched') return;
    if (outcome === 'failed') await process.pause(pauseMs, 'before the next launch request');
  }
}
