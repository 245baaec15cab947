import { listOf, type Rule } from './cel.js';

const AWS_LABELS = [
  'ec2nodeclass',
  ...['id', 'type', 'interruptible'].map((name) => `capacity-reservation-${name}`),
  ...['id', 'partition'].map((name) => `placement-group-${name}`),
  ...['category', 'family', 'generation', 'size', 'hypervisor', 'tenancy', 'capability-flex'].map(ofInstance),
  ...['cpu', 'cpu-manufacturer', 'cpu-sustained-clock-speed-mhz', 'memory', 'local-nvme'].map(ofInstance),
  ...['ebs-bandwidth', 'network-bandwidth', 'encryption-in-transit-supported'].map(ofInstance),
  ...['gpu-name', 'gpu-manufacturer', 'gpu-count', 'gpu-memory'].map(ofInstance),
  ...['accelerator-name', 'accelerator-manufacturer', 'accelerator-count'].map(ofInstance),
];

function ofInstance(name: string): string {
  return `instance-${name}`;
}

/** Domains that the controller keeps for itself, each with the keys in it that users may still name. */
export const RESERVED_DOMAINS: Record<string, string[]> = {
  'karpenter.sh': ['karpenter.sh/capacity-type', 'karpenter.sh/nodepool'],
  'karpenter.k8s.aws': AWS_LABELS.map((name) => `karpenter.k8s.aws/${name}`),
};

export const KEYS_BARRED_FROM_CLAIMS = ['kubernetes.io/hostname'];
export const KEYS_BARRED_FROM_POOLS = [...KEYS_BARRED_FROM_CLAIMS, 'karpenter.sh/nodepool'];

/** Rules for the label key that the CEL variable `key` holds. */
export function labelKeyRules(key: string, barred: string[]): Rule[] {
  return [
    ...Object.entries(RESERVED_DOMAINS).map(([domain, known]) => ({
      rule: `!${key}.find('^[^/]+').endsWith('${domain}') || ${key} in ${listOf(known)}`,
      message: `only well-known labels may be used in the domain ${domain}`,
    })),
    ...barred.map((name) => ({ rule: `${key} != '${name}'`, message: `the label ${name} is reserved` })),
  ];
}
