import { conditionOf, isReady } from '../api/conditions.js';
import { hasFinalizer, isDeleting } from '../api/metadata.js';
import { FINALIZERS } from '../api/names.js';
import type { EC2NodeClass } from '../api/nodeclass.js';
import type { NodePool } from '../api/nodepool.js';
import { launchGateOf } from './launch-gate.js';

/** Why a pool may launch nothing now, if so. The class is asked itself, as the pool's status may lag behind it. */
export function poolClosure(pool: NodePool, nodeClass: EC2NodeClass | undefined): string | undefined {
  if (isDeleting(pool)) return 'it is being deleted';
  const gate = launchGateOf(pool.spec.template.spec.nodeClassRef.name, nodeClass);
  if (gate.kind !== 'open') return gate.message;
  if (isReady(pool) && hasFinalizer(pool, FINALIZERS.nodePool)) return undefined;
  return `it is not Ready: ${conditionOf(pool, 'Ready')?.message || 'it has not been validated yet'}`;
}
