// How a replica learns that its code cannot carry a run on. Temporal tries such a run again and again, and each try is
// reported, so nothing has to ask and a lost report does no harm.
import { activityInfo } from '@temporalio/activity';
import { Worker, type WorkerOptions } from '@temporalio/worker';
import type { EventEmitter } from 'node:events';
import { ExpiringCache } from '../../../activities/expiring-cache.js';

/** Of Temporal's EvictionReason. */
const NONDETERMINISM = 3;
const LANG_FAIL = 4;
/** In a rolling upgrade, a replica that has the activity should get its turn first. */
const UNKNOWN_ACTIVITY_ATTEMPTS = 5;

export interface RunFailure {
  runId: string;
  why: string;
}

interface Eviction {
  runId: string;
  evictJob: { reason?: number; message?: string };
}

type Report = (failure: RunFailure) => void;

/** A Temporal worker that reports the runs which its code cannot replay. */
export class ReportingWorker extends Worker {
  static async reportingTo(report: Report, options: WorkerOptions): Promise<Worker> {
    const activities = { ...options.activities, default: unknownActivity(report) };
    const worker = (await this.create({ ...options, activities })) as ReportingWorker;
    worker.reportEvictions(report);
    return worker;
  }

  /** The SDK drops a run from its cache when a task of it fails, and only there does it say which and why. */
  private reportEvictions(report: Report): void {
    const threwBefore = new ExpiringCache<true>({ max: 10_000, ttl: 15 * 60_000 });
    (this.evictionsEmitter as EventEmitter).on('eviction', ({ runId, evictJob: { reason, message } }: Eviction) => {
      // Code that throws once may only have been starved of CPU.
      if (reason === LANG_FAIL && !threwBefore.has(runId)) threwBefore.set(runId, true);
      else if (reason === LANG_FAIL || reason === NONDETERMINISM) report({ runId, why: gistOf(message ?? '') });
    });
  }
}

/** A run that waits for an activity of a later release gets no task, so no replay would show that it is stuck. */
function unknownActivity(report: Report): () => Promise<never> {
  return () => {
    const { activityType, attempt, workflowExecution } = activityInfo();
    const why = `this release has no activity ${activityType}`;
    if (workflowExecution && attempt >= UNKNOWN_ACTIVITY_ATTEMPTS) report({ runId: workflowExecution.runId, why });
    return Promise.reject(new Error(why));
  };
}

/** The SDK wraps the error in a dump of its own structures. */
function gistOf(message: string): string {
  return (/message: "((?:[^"\\]|\\.)+)"/.exec(message)?.[1] ?? message).slice(0, 300);
}
