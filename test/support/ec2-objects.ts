import { nodeClaimSchema, type NodeClaim } from '../../core/api/nodeclaim.js';
import { nodeClassSchema } from '../../core/api/nodeclass.js';
import { randomUUID } from 'node:crypto';

const discovery = [{ tags: { 'karpenter.sh/discovery': 'sandbox' } }];

/** A class that selects the simulated account's resources. */
export function ec2NodeClass(spec: object = {}, metadata: object = {}) {
  return nodeClassSchema.parse({
    metadata: { name: 'default', uid: randomUUID(), generation: 1, ...metadata },
    spec: {
      role: 'KarpenterNodeRole-sandbox',
      amiSelectorTerms: [{ alias: 'al2023@latest' }],
      subnetSelectorTerms: discovery,
      securityGroupSelectorTerms: discovery,
      ...spec,
    },
  });
}

/** A claim whose requirements admit the listed values of each label. */
export function claimAllowing(allowed: Record<string, string[]>, spec: object = {}, metadata: object = {}): NodeClaim {
  const uid = randomUUID();
  return nodeClaimSchema.parse({
    metadata: { name: `default-${uid.slice(0, 5)}`, uid, labels: { 'karpenter.sh/nodepool': 'default' }, ...metadata },
    spec: {
      nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' },
      requirements: Object.entries(allowed).map(([key, values]) => ({ key, operator: 'In', values })),
      ...spec,
    },
  });
}
