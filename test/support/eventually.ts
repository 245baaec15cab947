import { setTimeout as sleep } from 'node:timers/promises';

const POLL_MS = 250;

/** Repeats `check` until it stops throwing, and returns its result. At the deadline it throws the last failure. */
export async function eventually<T>(
  check: () => T | Promise<T>,
  { timeoutMs = 60_000, intervalMs = POLL_MS } = {},
): Promise<T> {
  const deadlineMs = Date.now() + timeoutMs;
  for (;;) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() >= deadlineMs) throw error;
    }
    await sleep(intervalMs);
  }
}

/** Repeats `check` for this long, and fails as soon as it does. For showing that something does not happen. */
export async function throughout(durationMs: number, check: () => unknown): Promise<void> {
  const deadlineMs = Date.now() + durationMs;
  do {
    await check();
    await sleep(POLL_MS);
  } while (Date.now() < deadlineMs);
  await check();
}
