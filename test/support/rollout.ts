// What tests of rollouts watch and ask.
import { expect } from '@jest/globals';
import { follow, isTainted } from './disruption.js';
import { eventually } from './eventually.js';
import { settledClaims } from './fleet.js';
import { conditionOf, type ObjectOf, type Sandbox } from './sandbox.js';

export type Claim = ObjectOf<'nodeclaims'>;
type Pod = ObjectOf<'pods'>;

export const namesOf = (objects: { metadata: { name: string } }[]) =>
  objects.map(({ metadata }) => metadata.name).sort();
export const isServing = (pod: Pod) => !pod.metadata.deletionTimestamp && conditionOf(pod, 'Ready')?.status === 'True';
export const isReleased = (pod: Pod) => pod.metadata.annotations?.['joiner.sh/released'] !== undefined;

/** Whether it counts against its pool's budget. */
export const isDisrupted = (claim: Claim) =>
  conditionOf(claim, 'Initialized')?.status === 'True' &&
  Boolean(conditionOf(claim, 'DisruptionReason') ?? claim.metadata.deletionTimestamp);

/** Follows the fewest Ready pods of an app, which must have `replicas` of them now, and the most disrupted nodes. */
export async function followExtremes(sandbox: Sandbox, replicas: number, app = 'web') {
  let [fewestReady, mostDisrupted] = [Infinity, 0];
  const ready = (all: Pod[]) => all.filter((pod) => pod.metadata.labels?.app === app && isServing(pod)).length;
  const pods = await follow(sandbox, 'pods', (all) => {
    // The watch begins by telling of each pod in turn.
    if (fewestReady < Infinity || ready(all) >= replicas) fewestReady = Math.min(fewestReady, ready(all));
  });
  const claims = await follow(sandbox, 'nodeclaims', (all) => {
    mostDisrupted = Math.max(mostDisrupted, all.filter(isDisrupted).length);
  });
  await eventually(() => expect(fewestReady).toBe(replicas));
  return {
    pods: () => pods.list(),
    claims: () => claims.list(),
    readyNow: () => ready(pods.list()),
    stop() {
      pods.stop();
      claims.stop();
      return { fewestReady, mostDisrupted };
    },
  };
}

export async function haltOf(sandbox: Sandbox) {
  return conditionOf(await sandbox.get('nodepools', 'default'), 'RolloutHalted');
}

export function halted(sandbox: Sandbox, reason: string) {
  return eventually(
    async () => {
      const halt = await haltOf(sandbox);
      expect(halt).toMatchObject({ status: 'True', reason });
      return halt?.message ?? '';
    },
    { timeoutMs: 120_000 },
  );
}

export async function allGone(sandbox: Sandbox, old: Claim[], timeoutMs = 240_000) {
  const left = async () => namesOf(await sandbox.list('nodeclaims')).filter((name) => namesOf(old).includes(name));
  await eventually(async () => expect(await left()).toEqual([]), { timeoutMs, intervalMs: 1_000 });
}

/** Waits for exactly that many nodes, and for no taint, leave or released pod. */
export function atRest(sandbox: Sandbox, nodes: number) {
  return eventually(async () => {
    const claims = await settledClaims(sandbox, 0);
    expect(claims).toHaveLength(nodes);
    expect(namesOf(claims.filter(isDisrupted))).toEqual([]);
    expect(namesOf((await sandbox.list('nodes')).filter(isTainted))).toEqual([]);
    const loose = (await sandbox.list('pods')).filter(
      (pod) => isReleased(pod) || !pod.metadata.ownerReferences?.length,
    );
    expect(namesOf(loose)).toEqual([]);
    return claims;
  });
}
