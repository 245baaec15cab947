import type { EC2Client } from '@aws-sdk/client-ec2';
import { isAnswer } from './errors.js';

/** An answer speaks for the calls that follow it this closely. */
const RECENT_MS = 3_000;
/** In refresh intervals. The leader asks in each, so only the other replicas fall silent for this long. */
const LONGEST_SILENCE = 2;

/** What the calls that are made anyway show of whether EC2 is up. */
export class Contact {
  private askedAtMs = -Infinity;
  private answeredAtMs = -Infinity;

  constructor(
    clients: EC2Client[],
    private readonly refreshIntervalMs: number,
  ) {
    for (const { middlewareStack } of clients) {
      // Inside the SDK's retry loop.
      middlewareStack.add((next) => (request) => this.note(() => next(request)), {
        step: 'finalizeRequest',
        priority: 'low',
      });
    }
  }

  /** The last call has failed or hangs, or there has long been none. */
  get isInDoubt(): boolean {
    const longestMs = this.askedAtMs > this.answeredAtMs ? RECENT_MS : LONGEST_SILENCE * this.refreshIntervalMs;
    return performance.now() - this.answeredAtMs > longestMs;
  }

  private async note<Reply>(call: () => Promise<Reply>): Promise<Reply> {
    this.askedAtMs = performance.now();
    try {
      const reply = await call();
      this.answeredAtMs = performance.now();
      return reply;
    } catch (error) {
      if (isAnswer(error)) this.answeredAtMs = performance.now();
      throw error;
    }
  }
}
