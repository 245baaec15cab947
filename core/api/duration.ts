const UNIT_MS: Record<string, number> = {
  ns: 1e-6,
  us: 1e-3,
  µs: 1e-3,
  ms: 1,
  s: 1e3,
  m: 60e3,
  h: 3_600e3,
  d: 86_400e3,
};
const PART = /(\d+(?:\.\d*)?|\.\d+)(ns|us|µs|ms|s|m|h|d)/g;
const WHOLE = new RegExp(`^(?:${PART.source})+$`);

/** A Go duration such as `1h30m`, or days as `7d`, in milliseconds. Undefined for anything else, `Never` included. */
export function parseDuration(text: string | undefined): number | undefined {
  if (text === '0') return 0;
  if (text === undefined || !WHOLE.test(text)) return undefined;
  let totalMs = 0;
  for (const [, amount, unit = ''] of text.matchAll(PART)) totalMs += Number(amount) * (UNIT_MS[unit] ?? 0);
  return totalMs;
}

/** For people: the two largest units, as in `3d4h` or `45s`. */
export function formatDuration(durationMs: number): string {
  const seconds = Math.max(0, Math.round(durationMs / 1000));
  const parts = [
    `${Math.floor(seconds / 86_400)}d`,
    `${Math.floor(seconds / 3_600) % 24}h`,
    `${Math.floor(seconds / 60) % 60}m`,
    `${seconds % 60}s`,
  ];
  const isShown = (part: string): boolean => !part.startsWith('0');
  const first = parts.findIndex(isShown);
  return first < 0
    ? '0s'
    : parts
        .slice(first, first + 2)
        .filter(isShown)
        .join('');
}

const RFC_3339 = /^(\d{4}-\d\d-\d\d)T([01]\d|2[0-3]):\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)$/;

/** Strict, because `Date.parse` reads "5" as a day in 2001, and a deadline in the past forces a drain. */
export function parseTimestamp(text: string | undefined): number | undefined {
  const day = RFC_3339.exec(text ?? '')?.[1];
  const timeMs = Date.parse(text ?? '');
  if (day === undefined || Number.isNaN(timeMs)) return undefined;
  return new Date(day).toISOString().startsWith(day) ? timeMs : undefined;
}

const LAST_TIME_MS = Date.parse('9999-12-31T23:59:59Z');

/** RFC 3339 in whole seconds, as Kubernetes writes it. A user's duration can reach past what that, or a Date, holds. */
export function formatTimestamp(timeMs: number): string {
  return new Date(Math.min(timeMs, LAST_TIME_MS)).toISOString().replace(/\.\d+Z$/, 'Z');
}
