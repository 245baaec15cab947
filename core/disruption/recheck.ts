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
  /** The workload pods that the decision saw, or their number. */
  pods: readonly string[] | number;
}

/** Read after the taint, when no more pods can land. */
export interface FreshLook {
  claims: readonly NodeClaim[];
  nodes: readonly Node[];
  /** By Node name. */
  podsByNode: ReadonlyMap<string, readonly Pod[]> | Readonly<Record<string, readonly Pod[]>>;
  pdbs: readonly PodDisruptionBudget[];
  /** As in `DisruptionInput`. */
  surging?: readonly string[];
  nowMs: number;
}

const isMap = (pods: FreshLook['podsByNode']): pods is ReadonlyMap<string, readonly Pod[]> => pods instanceof Map;

/** Why a move that was decided must not go ahead after all. */
export function whyCancel(move: DecidedMove, fresh: FreshLook): string | undefined {
  const { podsByNode } = fresh;
  const machines = machinesOf({ claims: [...fresh.claims], nodes: [...fresh.nodes] });
  const blocks = new Blocks(fresh.pdbs, fresh.nowMs, fresh.surging);
  const present: string[] = [];
  for (const name of move.claims) {
    const { claim, node } = machines.find(({ claim }) => claim?.metadata.name === name) ?? {};
    if (!claim) return `NodeClaim ${name} is gone`;
    if (!node) return `the Node of NodeClaim ${name} is gone`;
    const pods = (isMap(podsByNode) ? podsByNode.get(node.metadata.name) : podsByNode[node.metadata.name]) ?? [];
    const block = blocks.on(node, pods);
    if (block && !isWaived(block, claim, move.reason)) return describeStay(block).message;
    present.push(...pods.filter(isWorkload).map(keyOf));
  }
  // A drifted or expired node goes whatever it costs, and provisioning finds room for a late pod.
  return move.reason === 'Empty' || move.reason === 'Underutilized' ? latecomer(move.pods, present.sort()) : undefined;
}

function latecomer(seen: DecidedMove['pods'], present: string[]): string | undefined {
  if (typeof seen === 'number' && seen > 0) {
    return present.length > seen ? 'more pods have landed since the decision' : undefined;
  }
  const known = new Set(typeof seen === 'number' ? [] : seen);
  const pod = present.find((key) => !known.has(key));
  return pod && `pod ${pod} has landed since the decision`;
}
