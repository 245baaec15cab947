import { ExpiringCache } from '../../../activities/expiring-cache.js';
import type { ObjectRef } from '../../../core/api/metadata.js';
import { Meters } from '../../metrics/meters.js';
import type { Controller, ControllerContext } from '../../runtime/controller.js';
import { WorkQueue } from '../../runtime/work-queue.js';
import { FailingRun } from './failing-run.js';
import { isWorkflowType, SUBJECTS } from './subjects.js';

const SHOWN_FOR_MS = 15 * 60_000;
const LISTED_WITHIN_MS = 30_000;
const LOOK_AGAIN_MS = 500;

interface Report {
  why: string;
  atMs: number;
  /** From here on the restart is seen through, though the run may be closed by then. */
  isRestarting?: boolean;
}

/** Restarts from the middle each run that this replica's code cannot carry on, as after a downgrade, and says so. */
export const failingRunsController: Controller = {
  name: 'failing-runs',
  runsOn: 'everyReplica',
  start(context) {
    const { temporal, log } = context;
    const reports = new Map<string, Report>();
    const announce = announcer(context);

    /** Returns how long to wait, if it is too early. */
    async function recover(runId: string, report: Report): Promise<number | undefined> {
      const run = await FailingRun.find(context, runId);
      if (!run) return Date.now() < report.atMs + LISTED_WITHIN_MS ? LOOK_AGAIN_MS : undefined;
      if (!report.isRestarting) {
        // A query replays a closed run too.
        if (!(await run.isOpen())) return undefined;
        announce(run, await run.saveDeadlines(), report.why);
        const pauseMs = (await run.restartDueAtMs()) - Date.now();
        if (pauseMs > 0) return pauseMs;
        report.isRestarting = true;
      }
      await run.restart(report.why);
      log.info({ workflowId: run.info.workflowId, runId }, 'ended a run that cannot replay');
      return undefined;
    }

    const restarts: WorkQueue = new WorkQueue(context, 'restart a run that cannot replay', async (runId) => {
      const report = reports.get(runId);
      const pauseMs = report && (await recover(runId, report));
      if (pauseMs === undefined) reports.delete(runId);
      else restarts.add(runId, pauseMs);
    });
    temporal.emitter.on('runFailing', ({ runId, why }) => {
      if (!reports.has(runId)) reports.set(runId, { why, atMs: Date.now() });
      restarts.add(runId);
    });
  },
};

/** Tells of each run once, in the log, an event and a metric. */
function announcer({ cache, events, log, signal }: ControllerContext) {
  const typesByRun = new ExpiringCache<string>({ max: 10_000, ttl: SHOWN_FOR_MS });
  // A gauge, since a downgrade's failures come before the first scrape, and a counter would show no increase.
  const metric = {
    name: 'joiner_unreplayable_runs',
    help: 'Runs that this replica could not replay in the last 15 minutes',
    labelNames: ['workflow_type'],
  };
  new Meters(signal).gauge(metric, () => [...typesByRun.values()].map((type) => [{ workflow_type: type }, 1]));

  return ({ info: { workflowId, runId, type } }: FailingRun, ref: ObjectRef | undefined, why: string): void => {
    if (typesByRun.has(runId)) return;
    typesByRun.set(runId, type);
    log.error({ workflowId, runId, error: why }, 'a run cannot replay');
    if (!ref || !isWorkflowType(type)) return;
    const { kind, find } = SUBJECTS[type];
    const object = find(cache, ref.name);
    if (object?.metadata.uid !== ref.uid) return;
    const outcome = type === 'disruption' ? 'is undone' : 'starts again from where things stand';
    events.warning(
      kind,
      object,
      'WorkflowCannotReplay',
      `Workflow ${workflowId} cannot replay, and ${outcome}: ${why}`,
    );
  };
}
