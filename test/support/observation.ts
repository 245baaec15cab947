// What tests read from a controller's log and metrics, and from Temporal's index.
import { expect } from '@jest/globals';
import { eventually } from './eventually.js';
import type { Controller, Sandbox } from './sandbox.js';

type LogLine = Record<string, unknown> & { level: string; msg: string };

/** Throws on a line that is not JSON. */
export function logLines(controller: Controller) {
  const lines = controller.logs().split('\n').slice(0, -1);
  return lines.map((line) => JSON.parse(line) as LogLine);
}

export async function scrape(controller: Controller) {
  const port = Number(logLines(controller).find(({ msg }) => msg === 'ready')?.metricsPort);
  const response = await fetch(`http://127.0.0.1:${port}/metrics`);
  const text = await response.text();
  if (!response.ok) throw new Error(text);
  return text;
}

/** The sum of the series of that name that have these labels. Undefined if there is none. */
export function valueOf(metrics: string, name: string, labels: Record<string, string> = {}) {
  const values = metrics
    .split('\n')
    .filter((line) => line.startsWith(`${name}{`) || line.startsWith(`${name} `))
    .filter((line) => Object.entries(labels).every(([label, value]) => line.includes(`${label}="${value}"`)))
    .map((line) => Number(line.split(' ').at(-1)));
  return values.length > 0 ? values.reduce((sum, value) => sum + value) : undefined;
}

/** Waits until Temporal finds just that run by these attributes. */
export function foundBy(sandbox: Sandbox, attributes: Record<string, string | undefined>, workflowId: string) {
  const terms = Object.entries(attributes).map(([name, value]) => `${name} = '${value}'`);
  return eventually(async () => {
    const ids: string[] = [];
    for await (const run of sandbox.temporal.workflow.list({ query: terms.join(' AND ') })) ids.push(run.workflowId);
    expect(ids).toEqual([workflowId]);
  });
}
