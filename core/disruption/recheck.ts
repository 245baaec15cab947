import type { Node, PodDisruptionBudget } from '../api/kubernetes.js';
import { keyOf } from '../api/metadata.js';
import type { NodeClaim } from '../api/nodeclaim.js';
import { isWorkload, type Pod } from '../api/pod.js';
import { machinesOf } from '../scheduling/machines.js';
import { Blocks, isWaived } from './blocks.js';
import { describeStay, type DisruptionReason } from './decision.js';

export interface DecidedMove {
  reason: DisruptionReason;
  claims: readonly string[];
  /** The workload pods that the decision saw. */
  pods: readonly string[];
}

/** Read after the taint, when no more pods can land. */
export interface FreshLook {
  claims: readonly NodeClaim[];
  nodes: readonly Node[];
  /** By Node name. */
  podsByNode: ReadonlyMap<string, readonly Pod[]>;
  pdbs: readonly PodDisruptionBudget[];
  /** As in `DisruptionInput`. */
  surging?: readonly string[];
  nowMs: number;
}

/** Why a move that was decided must not go ahead after all. */
export function whyCancel(move: DecidedMove, fresh: FreshLook): string | undefined {
  const machines = machinesOf({ claims: [...fresh.claims], nodes: [...fresh.nodes] });
  const blocks = new Blocks(fresh.pdbs, fresh.nowMs, fresh.surging);
  const present: string[] = [];
  for (const name of move.claims) {
    const { claim, node } = machines.find(({ claim }) => claim?.metadata.name === name) ?? {};
    if (!claim) return `NodeClaim ${name} is gone`;
    if (!node) return `the Node of NodeClaim ${name} is gone`;
    const pods = fresh.podsByNode.get(node.metadata.name) ?? [];
    const block = blocks.on(node, pods);
    if (block && !isWaived(block, claim, move.reason)) return describeStay(block).message;
    present.push(...pods.filter(isWorkload).map(keyOf));
  }
  // A drifted or expired node goes whatever it costs, and provisioning finds room for a late pod.
  if (move.reason === 'Drifted' || move.reason === 'Expired') return undefined;
  const seen = new Set(move.pods);
  const latecomer = present.sort().find((key) => !seen.has(key));
  return latecomer && `pod ${latecomer} has landed since the decision`;
}
