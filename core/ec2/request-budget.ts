/** A token bucket like EC2's own, which hands out times to send at instead of making callers wait. */
export class RequestBudget {
  private readonly spacingMs: number;
  private readonly burstMs: number;
  /** When the bucket will be full again, given all slots handed out so far. */
  private fullAtMs = 0;

  constructor(burst: number, perSecond: number) {
    this.spacingMs = 1000 / perSecond;
    this.burstMs = burst * this.spacingMs;
  }

  reserveSlot(nowMs: number): number {
    this.fullAtMs = Math.max(this.fullAtMs, nowMs) + this.spacingMs;
    return Math.max(nowMs, Math.ceil(this.fullAtMs - this.burstMs));
  }

  /** For when EC2 throttles all the same: others in the account draw on its bucket too. */
  empty(nowMs: number): void {
    this.fullAtMs = Math.max(this.fullAtMs, nowMs + this.burstMs);
  }
}
