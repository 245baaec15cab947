// What the tests of drift, expiry, interruption and repair share.
import { expect } from '@jest/globals';
import { eventually } from './eventually.js';
import { only, runningPods, settledClaims } from './fleet.js';
import { deployment, nodeClass, nodePool, type Manifest } from './manifests.js';
import { conditionOf, type ObjectOf, type Sandbox } from './sandbox.js';

type Claim = ObjectOf<'nodeclaims'>;

export const SPOT = { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['spot'] };
/** Drift is then shown, and not acted on. */
export const NO_DISRUPTION = { budgets: [{ nodes: '0' }] };

export const instanceOf = (claim: Claim): string => claim.status?.providerID?.split('/').at(-1) ?? '';

/** One node for each of the pods of `web`. */
export async function servingNodes(
  sandbox: Sandbox,
  replicas: number,
  pool = nodePool(),
  ofClass: Manifest = nodeClass(),
) {
  const apart = { topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: 'web' } } };
  const podSpec = { affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: [apart] } } };
  await sandbox.apply(ofClass, pool, deployment({ replicas, podSpec }));
  await runningPods(sandbox, replicas);
  return settledClaims(sandbox);
}

export async function servingNode(sandbox: Sandbox, pool?: Manifest, ofClass?: Manifest) {
  return only(await servingNodes(sandbox, 1, pool, ofClass));
}

export async function driftShown(sandbox: Sandbox, { metadata }: Claim) {
  const claim = await sandbox.get('nodeclaims', metadata.name);
  expect(claim).toBeDefined();
  return conditionOf(claim, 'Drifted');
}

/** Waits for the claim to be drifted for that reason, or with none, not to be. Returns the message. */
export function driftOnce(sandbox: Sandbox, claim: Claim, reason: string | undefined) {
  return eventually(async () => {
    const drifted = await driftShown(sandbox, claim);
    expect(drifted?.reason).toBe(reason);
    return drifted?.message;
  });
}

export async function expectServing(sandbox: Sandbox, { metadata }: Claim) {
  const claim = await sandbox.get('nodeclaims', metadata.name);
  expect([claim?.metadata.uid, claim?.metadata.deletionTimestamp]).toEqual([metadata.uid, undefined]);
}

export function setPause(sandbox: Sandbox, data: Record<string, string>) {
  const metadata = { name: 'joiner-pause', namespace: 'kube-system' };
  return sandbox.apply({ apiVersion: 'v1', kind: 'ConfigMap', metadata, data });
}
