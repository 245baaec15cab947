// How a replica runs the activities that Temporal gives it, so that a slow one is not also done twice.
import type { Info } from '@temporalio/activity';
import { randomUUID } from 'node:crypto';
import { ExpiringCache } from '../../activities/expiring-cache.js';
import type { LocalAnswer } from '../../core/step.js';

/** Within a workflow task's timeout. */
const LONGEST_LOCAL_MS = 5_000;
/** While this many local activities of one type are overdue, the next would only hold a workflow task as long. */
const MAX_OVERDUE = 8;
/** Half of the workflow tasks' slots, so that a slow EC2 or slow evictions leave room for the other steps. */
const MAX_RUNNING = 32;
/** A repeat that comes later than this starts afresh, in case the first hangs. */
const SHARED_FOR_MS = 60_000;
const MAX_SHARED = 1_000;

export type ActivityCall = Pick<Info, 'activityId' | 'activityType' | 'attempt' | 'isLocal' | 'workflowExecution'>;

/** The activities that this replica is running, or has just run. */
export class ActivityCalls {
  private readonly shared = new ExpiringCache<{ attempt: number; result: Promise<unknown> }>({
    max: MAX_SHARED,
    ttl: SHARED_FOR_MS,
  });
  /** Local activities by type. One that is overdue is no longer among those that are running. */
  private readonly running = new Map<string, number>();
  private readonly overdue = new Map<string, number>();

  run(call: ActivityCall, work: () => Promise<unknown>): Promise<unknown> {
    if (call.isLocal) return this.runLocal(call, work);
    // Short of CPU, heartbeats and results come late, and Temporal sends the activity again.
    const earlier = this.shared.get(keyOf(call));
    // A try in between went to another replica, and may have done what the earlier one knows nothing of.
    return this.share(call, earlier?.attempt === call.attempt - 1 ? earlier.result : work());
  }

  /** It never fails: the ordinary activity that follows reports the error, and is retried. */
  private async runLocal(call: ActivityCall, work: () => Promise<unknown>): Promise<LocalAnswer> {
    const { running, overdue } = this;
    if (countIn(overdue, call) >= MAX_OVERDUE || countIn(running, call) >= MAX_RUNNING) return { isFinished: false };
    countIn(running, call, 1);
    const result = work();
    const ended = result.then(
      (value): LocalAnswer => ({ isFinished: true, result: value }),
      (): LocalAnswer => ({ isFinished: false }),
    );
    let timer: NodeJS.Timeout | undefined;
    const answer = await Promise.race([ended, new Promise<void>((end) => (timer = setTimeout(end, LONGEST_LOCAL_MS)))]);
    clearTimeout(timer);
    countIn(running, call, -1);
    if (answer) return answer;

    const activityId = randomUUID();
    void this.share({ ...call, activityId, attempt: 0 }, result);
    countIn(overdue, call, 1);
    void ended.then(() => countIn(overdue, call, -1));
    return { isFinished: false, activityId };
  }

  private share(call: ActivityCall, result: Promise<unknown>): Promise<unknown> {
    const key = keyOf(call);
    this.shared.set(key, { attempt: call.attempt, result });
    result.catch(() => this.shared.peek(key)?.result === result && this.shared.delete(key));
    return result;
  }
}

/** The count of the call's type, after the change. */
function countIn(counts: Map<string, number>, { activityType }: ActivityCall, change = 0): number {
  const count = (counts.get(activityType) ?? 0) + change;
  counts.set(activityType, count);
  return count;
}

const keyOf = ({ workflowExecution, activityId }: ActivityCall): string => `${workflowExecution?.runId}/${activityId}`;
