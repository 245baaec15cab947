import { defaultPayloadConverter } from '@temporalio/client';
import type { Payload } from '@temporalio/common';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { messageOf } from '../../core/errors.js';
import type { Bulletin } from '../../core/explain/bulletin.js';
import { mergeRuns } from '../../core/explain/history.js';
import type { Settings } from '../../core/settings/parse.js';
import type { Story } from '../../core/step.js';
import { Temporal } from '../../worker/temporal.js';
import { isGiven } from './given-settings.js';
import type { InquiryOptions } from './options.js';
import { routeToTemporal } from './temporal-route.js';

const PAGE_SIZE = 1_000;
const SEND_MS = 5;
const PAGE_TIMEOUT_MS = 30_000;

const optional = z.string().optional();
const storySchema: z.ZodType<Story> = z.object({
  ...{ nodeClaim: z.string(), nodeClass: z.string(), uid: optional, nodePool: optional, node: optional },
  ...{ instanceId: optional, instanceType: optional, cause: optional },
  events: z.array(z.object({ event: z.string(), time: z.string(), detail: z.string() })),
});

export interface StoryQuery {
  /** Leaves out the runs that ended before. */
  sinceMs?: number;
  nodeClaim?: string;
}

/** One story for each claim, oldest first. Throws, with the cause, if Temporal cannot be asked. */
export async function readStories(
  { settings, bulletin }: { settings: Settings; bulletin?: Bulletin },
  options: InquiryOptions,
  query: StoryQuery,
): Promise<Story[]> {
  const route = isGiven('temporalAddress', options)
    ? ({ kind: 'direct' } as const)
    : routeToTemporal(bulletin, hostname());
  if (route.kind === 'none') throw new Error(route.why);
  if (!settings.clusterName) throw new Error("the cluster's name is not known: set CLUSTER_NAME");
  if (route.kind === 'direct') return listStories(settings, query);

  const { openTunnel } = await import('./port-forward.js');
  const tunnel = await openTunnel(options, route.pod, route.port);
  try {
    return await listStories({ ...settings, temporalAddress: tunnel.address }, query);
  } catch (error) {
    const pod = `${route.pod.namespace}/${route.pod.name}`;
    const problem = tunnel.problem ?? messageOf(error);
    throw new Error(`cannot reach Temporal by a port-forward to pod ${pod}: ${problem}`, { cause: error });
  } finally {
    tunnel.close();
  }
}

/** Reads the memos in the list of runs, and no history. The SDK's own `list` would decode much that is not needed. */
async function listStories(settings: Settings, { sinceMs, nodeClaim }: StoryQuery): Promise<Story[]> {
  const temporal = await Temporal.connect(settings);
  const { client, taskQueue } = temporal;
  const query = [
    `WorkflowType = 'nodeClaim' AND TaskQueue = '${taskQueue}'`,
    ...(nodeClaim ? [`WorkflowId = '${temporal.workflowId('nodeClaim', nodeClaim)}'`] : []),
    ...(sinceMs ? [`(ExecutionStatus = 'Running' OR CloseTime >= '${new Date(sinceMs).toISOString()}')`] : []),
  ].join(' AND ');
  const request = { namespace: settings.temporalNamespace, query, pageSize: PAGE_SIZE };
  const stories: Story[] = [];
  const askFor = (nextPageToken?: Uint8Array) =>
    client.withDeadline(Date.now() + PAGE_TIMEOUT_MS, () =>
      client.workflowService.listWorkflowExecutions({ ...request, nextPageToken }),
    );
  try {
    let page = await askFor();
    while (page.nextPageToken.length > 0) {
      const { executions } = page;
      // Temporal takes longer to list a page than this takes to read one, so the next request goes out first.
      const reading = sleep(SEND_MS).then(() => stories.push(...storiesIn(executions)));
      [page] = await Promise.all([askFor(page.nextPageToken), reading]);
    }
    stories.push(...storiesIn(page.executions));
  } finally {
    await temporal.close();
  }
  return mergeRuns(stories);
}

function storiesIn(runs: { memo?: { fields?: Record<string, Payload> | null } | null }[]): Story[] {
  return runs.flatMap(({ memo }) => {
    const payload = memo?.fields?.story;
    return (payload && storySchema.safeParse(defaultPayloadConverter.fromPayload(payload)).data) ?? [];
  });
}
