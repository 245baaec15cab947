// The least that each of Karpenter's kinds needs to be valid, as it would be written in a file.

export const NODE_CLASS_REF = { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: 'default' };

export const poolManifest = (templateSpec: object = {}, templateMetadata?: object, spec: object = {}) => ({
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodePool',
  metadata: { name: 'default' },
  spec: {
    template: { metadata: templateMetadata, spec: { nodeClassRef: NODE_CLASS_REF, requirements: [], ...templateSpec } },
    ...spec,
  },
});

export const claimManifest = (spec: object = {}) => ({
  apiVersion: 'karpenter.sh/v1',
  kind: 'NodeClaim',
  metadata: { name: 'default' },
  spec: { nodeClassRef: NODE_CLASS_REF, requirements: [], ...spec },
});

export const classManifest = (spec: object = {}) => ({
  apiVersion: 'karpenter.k8s.aws/v1',
  kind: 'EC2NodeClass',
  metadata: { name: 'default' },
  spec: {
    role: 'node',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: [{ id: 'subnet-1' }],
    securityGroupSelectorTerms: [{ id: 'sg-1' }],
    ...spec,
  },
});
