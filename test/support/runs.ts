// What tests ask about workflow runs. An id is given without the cluster's name.
import { expect } from '@jest/globals';
import { rmSync } from 'node:fs';
import { startPart, stopPart } from '../../infra/sandbox/lifecycle.js';
import { workflow } from './deletion.js';
import { eventually } from './eventually.js';
import type { Sandbox } from './sandbox.js';

/** The latest run, unless one is named. */
export const runOf = (sandbox: Sandbox, id: string, runId?: string) =>
  sandbox.temporal.workflow.getHandle(`sandbox/${id}`, runId);

/** Waits until the workflow waits for something in that phase. */
export function waitsIn(sandbox: Sandbox, id: string, phase: string) {
  return eventually(async () =>
    expect(await workflow(sandbox, id).status()).toMatchObject({ phase, reason: expect.any(String) }),
  );
}

/** Oldest first. */
export async function runsOf(sandbox: Sandbox, id: string) {
  const runs = [];
  for await (const run of sandbox.temporal.workflow.list({ query: `WorkflowId = 'sandbox/${id}'` })) runs.push(run);
  return runs.sort((one, other) => one.startTime.getTime() - other.startTime.getTime());
}

/** Waits until one disruption of the claim runs and awaits its replacement, and returns its id. */
export async function awaitingDisruption(sandbox: Sandbox, claimName: string) {
  const id = await eventually(async () => {
    const query = "WorkflowType = 'disruption' AND ExecutionStatus = 'Running'";
    for await (const { workflowId } of sandbox.temporal.workflow.list({ query })) {
      if (workflowId.startsWith(`sandbox/disruption/${claimName}`)) return workflowId.slice('sandbox/'.length);
    }
    throw new Error(`no disruption of ${claimName} runs`);
  });
  await waitsIn(sandbox, id, 'AwaitingReplacements');
  return id;
}

/** Stops Temporal, deletes its database, and starts it again. */
export async function loseDatabase(sandbox: Sandbox, meanwhile?: () => Promise<unknown>) {
  await stopPart(sandbox.folder, 'temporal');
  await meanwhile?.();
  for (const suffix of ['', '-wal', '-shm']) rmSync(sandbox.folder.path(`temporal.db${suffix}`), { force: true });
  await startPart(sandbox.folder, 'temporal');
}
