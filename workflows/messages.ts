import { defineQuery, defineSignal } from '@temporalio/workflow';
import type { ProcessStatus } from '../core/step.js';

/** "Look again." It carries nothing, so a lost, late or doubled one does no harm. */
export const wakeSignal = defineSignal('wake');

/** With no payload the deadline is now; with `{ "gracePeriodSeconds": N }` it is N seconds away. */
export const forceTerminateSignal = defineSignal<unknown[]>('forceTerminate');

export const statusQuery = defineQuery<ProcessStatus>('status');
