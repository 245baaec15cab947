import { conditionOf, isReady } from '../api/conditions.js';
import { isDeleting } from '../api/metadata.js';
import type { EC2NodeClass } from '../api/nodeclass.js';
import { count, someOf } from '../wording.js';
import { describeCondition, unusualConditions } from './conditions.js';
import { explanation, type ClusterView, type Explanation } from './explanation.js';
import { explainCascade } from './termination.js';

export function explainNodeClass(nodeClass: EC2NodeClass, view: ClusterView): Explanation {
  const { name } = nodeClass.metadata;
  const pools = view.pools.filter(({ spec }) => spec.template.spec.nodeClassRef.name === name);
  const claims = view.claims.filter(({ spec }) => spec.nodeClassRef.name === name);
  const poolNames = someOf(
    pools.map(({ metadata }) => metadata.name),
    5,
  );
  const about = `${count(claims.length, 'node')}; used by ${poolNames ? `NodePool ${poolNames}` : 'no NodePool'}`;
  if (isDeleting(nodeClass)) return explainCascade('ec2nodeclass', nodeClass, about);

  const troubles = unusualConditions(nodeClass, ['Ready']).map(describeCondition);
  if (isReady(nodeClass)) {
    return explanation('Ready', {
      about,
      reasons: [...describeFindings(nodeClass), ...troubles],
      next: ['Joiner keeps asking AWS what it selects; when that changes, its nodes drift'],
    });
  }
  const isJudged = conditionOf(nodeClass, 'Ready')?.observedGeneration === nodeClass.metadata.generation;
  return explanation('NotReady', {
    about,
    reasons: [!(isJudged && troubles.length > 0) && 'Joiner has not finished checking its present spec', ...troubles],
    next: ['its pools launch nothing until it is Ready; Joiner keeps checking'],
    remedies: [troubles.length > 0 && 'correct the class, or create in AWS what it selects'],
  });
}

function describeFindings({ status = {} }: EC2NodeClass): string[] {
  const { amis = [], subnets = [], securityGroups = [], instanceProfile } = status;
  const ids = (found: { id: string }[]): string => someOf([...new Set(found.map(({ id }) => id))], 4);
  return [
    `it selects the AMIs ${ids(amis)}`,
    `${count(subnets.length, 'subnet')}, in ${[...new Set(subnets.map(({ zone }) => zone))].sort().join(', ')}`,
    `the security groups ${ids(securityGroups)}, and the instance profile ${instanceProfile}`,
  ];
}
