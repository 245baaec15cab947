import { messageOf } from '../errors.js';
import { log } from './log.js';
import { RETRY_MS } from './timing.js';

/** Brings one thing up to date, and returns the time at which to look again, if any. */
type Reconcile = (key: string) => Promise<number | undefined>;

/** Runs a reconciler for a key when woken or due: never twice at once, and again after a failure. */
export class Agenda {
  private readonly timers = new Map<string, NodeJS.Timeout>();
  private readonly running = new Map<string, { wokenMeanwhile: boolean }>();

  constructor(private readonly reconcile: Reconcile) {}

  wake(key: string): void {
    const run = this.running.get(key);
    if (run) run.wokenMeanwhile = true;
    else this.schedule(key, 0);
  }

  private schedule(key: string, atMs: number): void {
    clearTimeout(this.timers.get(key));
    // A longer delay would overflow, and fire at once.
    const delayMs = Math.min(Math.max(0, atMs - Date.now()), 2 ** 31 - 1);
    this.timers.set(
      key,
      setTimeout(() => void this.run(key), delayMs),
    );
  }

  private async run(key: string): Promise<void> {
    const run = { wokenMeanwhile: false };
    this.timers.delete(key);
    this.running.set(key, run);
    const nextMs = await this.reconcile(key).catch((error: unknown) => {
      log('will try again', { key, cause: messageOf(error) });
      return Date.now() + RETRY_MS;
    });
    this.running.delete(key);
    if (run.wokenMeanwhile) this.schedule(key, 0);
    else if (nextMs !== undefined) this.schedule(key, nextMs);
  }
}
