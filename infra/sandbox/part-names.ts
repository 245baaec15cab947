export const PART_NAMES = [
  'etcd',
  'kube-apiserver',
  'kube-controller-manager',
  'kube-scheduler',
  'temporal',
  'aws',
  'kubelets',
  'worker',
] as const;

export type PartName = (typeof PART_NAMES)[number];
