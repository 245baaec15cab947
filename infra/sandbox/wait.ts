import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 100;

/** Polls until `check` holds, and says whether it did within the time. */
export async function holdsWithin(timeoutMs: number, check: () => boolean | Promise<boolean>): Promise<boolean> {
  const deadlineMs = Date.now() + timeoutMs;
  while (!(await check())) {
    if (Date.now() >= deadlineMs) return false;
    await sleep(POLL_MS);
  }
  return true;
}
