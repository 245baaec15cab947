// For tests that put a fault between the setting of a deadline and its end.
import { expect } from '@jest/globals';
import { POD_GRACE_SECONDS, watchLives } from './deletion.js';
import { eventually } from './eventually.js';
import { only } from './fleet.js';
import { logLines } from './observation.js';
import type { Kind, Sandbox } from './sandbox.js';

/** For a busy machine. test/full/deletion-deadlines.test.ts holds deadlines to 10 s. */
const LATE_MS = 45_000;

/** Waits until a deadline is written on the object. */
export function settledDeadline(sandbox: Sandbox, kind: Kind, name: string, namespace?: string) {
  return eventually(async () => {
    const written = (await sandbox.get(kind, name, namespace))?.metadata.annotations?.['joiner.sh/deletion-deadline'];
    if (!written) throw new Error(`${kind}/${name} has no deadline`);
    return Date.parse(written.split(' ')[0] ?? '');
  });
}

/** Follows deletions from now on. The function that it returns waits for one, and judges it by its deadline. */
export async function watchDeadlines(sandbox: Sandbox) {
  const lives = new Map<Kind, Awaited<ReturnType<typeof watchLives>>>();
  for (const kind of ['pods', 'nodeclaims', 'nodepools', 'ec2nodeclasses'] as const) {
    lives.set(kind, await watchLives(sandbox, kind));
  }
  return async (kind: Kind, name: string, guardedApp: string, deadlineMs: number) => {
    // No deadline can be met while no controller runs.
    const readyAt = logLines(sandbox.controller).find(({ msg }) => msg === 'ready')?.time;
    const latestMs = Math.max(deadlineMs, Date.parse(String(readyAt))) + LATE_MS;
    const goneAtMs = await eventually(
      () => {
        const atMs = only(lives.get(kind)?.(name) ?? []).goneAtMs;
        if (atMs === undefined) throw new Error(`${kind}/${name} is not gone`);
        return atMs;
      },
      { timeoutMs: latestMs - Date.now() },
    );
    const [pod] = lives.get('pods')?.(new RegExp(`^${guardedApp}-`)) ?? [];
    const earlyMs = Math.max(0, deadlineMs - POD_GRACE_SECONDS * 1000 - (pod?.deletedAtMs ?? 0));
    const lateMs = Math.max(0, goneAtMs - latestMs);
    expect({ name, earlyMs, lateMs }).toEqual({ name, earlyMs: 0, lateMs: 0 });
  };
}
