import { met, unmet, type Verdicts } from '../api/conditions.js';
import type { EC2NodeClass } from '../api/nodeclass.js';
import { nodePoolProblems } from '../api/nodepool-validation.js';
import type { NodePool } from '../api/nodepool.js';
import type { FeatureGates } from '../settings/feature-gates.js';
import { launchGateOf } from './launch-gate.js';

export const POOL_READY_NEEDS = ['ValidationSucceeded', 'NodeClassReady'];

export function poolVerdicts(pool: NodePool, nodeClass: EC2NodeClass | undefined, gates: FeatureGates): Verdicts {
  const problems = nodePoolProblems(pool);
  if (pool.spec.replicas !== undefined && !gates.StaticCapacity) {
    problems.push(
      'replicas needs the feature gate StaticCapacity, which is off: set FEATURE_GATES=StaticCapacity=true',
    );
  }
  const gate = launchGateOf(pool.spec.template.spec.nodeClassRef.name, nodeClass);
  return {
    ValidationSucceeded: problems.length > 0 ? unmet('NodePoolValidationFailed', problems.join('; ')) : met(),
    NodeClassReady: gate.kind === 'open' ? met() : unmet(gate.reason, gate.message),
  };
}
