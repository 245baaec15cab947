import type { Client } from '@temporalio/client';
import { msToTs, optionalTsToMs } from '@temporalio/common';
import type { Logger } from 'pino';
import { formatDuration } from '../../core/api/duration.js';
import { messageOf } from '../../core/errors.js';

/** Raises the namespace's retention if it is shorter, and never lowers it. Returns the problem if it may not. */
export async function raiseRetention(client: Client, leastMs: number, log: Logger): Promise<string | undefined> {
  const { namespace } = client.options;
  const { config } = await client.workflowService.describeNamespace({ namespace });
  const currentMs = optionalTsToMs(config?.workflowExecutionRetentionTtl) ?? 0;
  if (currentMs >= leastMs) return undefined;
  const [from, to] = [formatDuration(currentMs), formatDuration(leastMs)];
  try {
    await client.workflowService.updateNamespace({
      namespace,
      config: { workflowExecutionRetentionTtl: msToTs(leastMs) },
    });
    log.info({ namespace, from, to }, "raised Temporal's retention");
    return undefined;
  } catch (error) {
    return (
      `cannot raise Temporal's retention, so an ended node's history lasts only ${from} (${messageOf(error)}). ` +
      `To raise it: temporal operator namespace update --namespace ${namespace} --retention ${to}`
    );
  }
}
