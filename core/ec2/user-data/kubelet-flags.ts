import type { Taint } from '../../api/taint.js';
import { UserDataError, type Bootstrap } from './bootstrap.js';

/**
 * On the node, flags are split again by systemd or a script, and then at commas by the kubelet, and no escape
 * survives all of that. Every valid label, taint, quantity and duration is made of these characters.
 */
const PLAIN = /^[\w./%+µ-]*$/;

function plain(text: string): string {
  if (PLAIN.test(text)) return text;
  throw new UserDataError(`${JSON.stringify(text)} cannot be part of a kubelet flag`);
}

function pairs(map: Record<string, string> = {}, separator = '='): string[] {
  return Object.entries(map)
    .map(([key, value]) => plain(key) + separator + plain(value))
    .sort();
}

const listFlag = (name: string, items: string[]): string[] => (items.length > 0 ? [`--${name}="${items.join()}"`] : []);
const valueFlag = (name: string, value?: number | boolean): string[] =>
  value === undefined ? [] : [`--${name}=${value}`];
const taintItem = ({ key, value = '', effect }: Taint): string => `${plain(key)}=${plain(value)}:${effect}`;

export function labelFlags({ labels }: Bootstrap): string[] {
  return listFlag('node-labels', pairs(labels));
}

/** For the families that configure the kubelet by flags alone. */
export function kubeletFlags(bootstrap: Bootstrap): string {
  const { taints, kubelet } = bootstrap;
  return [
    labelFlags(bootstrap),
    listFlag('register-with-taints', taints.map(taintItem)),
    valueFlag('max-pods', kubelet.maxPods),
    valueFlag('pods-per-core', kubelet.podsPerCore),
    listFlag('system-reserved', pairs(kubelet.systemReserved)),
    listFlag('kube-reserved', pairs(kubelet.kubeReserved)),
    listFlag('eviction-hard', pairs(kubelet.evictionHard, '<')),
    listFlag('eviction-soft', pairs(kubelet.evictionSoft, '<')),
    listFlag('eviction-soft-grace-period', pairs(kubelet.evictionSoftGracePeriod)),
    valueFlag('eviction-max-pod-grace-period', kubelet.evictionMaxPodGracePeriod),
    valueFlag('image-gc-high-threshold', kubelet.imageGCHighThresholdPercent),
    valueFlag('image-gc-low-threshold', kubelet.imageGCLowThresholdPercent),
    valueFlag('cpu-cfs-quota', kubelet.cpuCFSQuota),
  ]
    .flat()
    .join(' ');
}
