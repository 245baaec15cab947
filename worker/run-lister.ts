import type { Temporal, WorkflowType } from './temporal.js';

/** A count misses one run that ends while a stray one starts. */
const MAX_COUNTS_IN_A_ROW = 10;

/**
 * Tells the ids of a type's running workflows, given those that should run. Listing a thousand is dear, so while the
 * last list is what should run, a count confirms it.
 */
export function runLister(
  temporal: Pick<Temporal, 'running' | 'countRunning'>,
  type: WorkflowType,
): (expected: ReadonlySet<string>) => Promise<Set<string>> {
  let listed: Set<string> | undefined;
  let counts = 0;
  return async (expected) => {
    const isSettled = listed?.size === expected.size && [...listed].every((id) => expected.has(id));
    // The list has more time than the count, which a busy Temporal may fail to give.
    const count = (): Promise<number | undefined> => temporal.countRunning(type).catch(() => undefined);
    if (!isSettled || ++counts > MAX_COUNTS_IN_A_ROW || (await count()) !== expected.size) {
      listed = await temporal.running(type);
      counts = 0;
    }
    return new Set(listed);
  };
}
