import { messageOf } from '../core/errors.js';

/** Wrong usage or invalid input: exit status 2. Any other error is exit status 1. */
export class UsageError extends Error {}

/** Prints one line that names the cause, and returns the exit status. `JOINER_DEBUG=1` adds the stack. */
export function reportFailure(error: unknown): number {
  console.error(process.env.JOINER_DEBUG ? error : `joiner: ${messageOf(error)}`);
  return error instanceof UsageError ? 2 : 1;
}
