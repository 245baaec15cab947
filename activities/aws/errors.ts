import { z } from 'zod';

const replySchema = z.object({ $metadata: z.object({ httpStatusCode: z.number() }) });

/** AWS's error code, or the system's for a connection that failed. */
export function codeOf(error: unknown): string {
  if (!(error instanceof Error)) return 'Unknown';
  return (error as NodeJS.ErrnoException).code ?? error.name;
}

/** One line that starts with the code. */
export function describeError(error: unknown): string {
  const message = error instanceof Error ? (error.message.split('\n')[0] ?? '') : String(error);
  const code = codeOf(error);
  return code === 'Error' || message.includes(code) ? message : `${code}: ${message}`;
}

export const isThrottling = (error: unknown): boolean => /^(RequestLimitExceeded|Throttling)/.test(codeOf(error));

export const isDenied = (error: unknown): boolean => /^(UnauthorizedOperation|AccessDenied)/.test(codeOf(error));

/** AWS answered that the request was at fault, so it did nothing. */
export function isClientFault(error: unknown): boolean {
  const status = replySchema.safeParse(error).data?.$metadata.httpStatusCode ?? 0;
  return status >= 400 && status < 500 && status !== 408;
}

/** Undefined if the call fails with a code that matches. */
export async function unless<Result>(codes: RegExp, call: Promise<Result>): Promise<Result | undefined> {
  try {
    return await call;
  } catch (error) {
    if (codes.test(codeOf(error))) return undefined;
    throw error;
  }
}
