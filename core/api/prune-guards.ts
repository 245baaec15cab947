/** The annotations that stop each tool from deleting a CRD, which would end every node. */
export const PRUNE_GUARDS = {
  Helm: ['helm.sh/resource-policy', 'keep'],
  'Argo CD': ['argocd.argoproj.io/sync-options', 'Prune=false,Delete=false'],
  Flux: ['kustomize.toolkit.fluxcd.io/prune', 'disabled'],
} as const;
