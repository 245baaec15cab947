import { ANNOTATIONS, LABELS } from '../names.js';
import { isRecord, type Report } from './reading.js';

const ADVICE = new Map([
  ['karpenter.sh/provisioner-name', `use ${LABELS.nodePool}`],
  ['karpenter.sh/do-not-evict', `use ${ANNOTATIONS.doNotDisrupt}`],
  ['karpenter.sh/do-not-consolidate', `use ${ANNOTATIONS.doNotDisrupt}`],
  ['karpenter.sh/disruption', 'the taint is now karpenter.sh/disrupted'],
  ['karpenter.k8s.aws/instance-pods', 'select by another label'],
  ['compatibility.karpenter.sh/v1beta1-kubelet-conversion', "move its settings to the class's spec.kubelet"],
]);

/** For objects that pass through: a pod that opts out under an old name is no longer protected. */
export function warnOfRetiredNames(object: unknown, report: Report): void {
  const found = new Set<string>();
  const visit = (value: unknown): void => {
    if (typeof value === 'string' && ADVICE.has(value)) found.add(value);
    if (!isRecord(value)) return;
    for (const key in value) {
      visit(key);
      visit(value[key]);
    }
  };
  visit(object);
  for (const name of found) report.warn(`left as it is, but ${name} means nothing in v1; ${ADVICE.get(name)}`);
}
