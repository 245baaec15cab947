import { LABELS } from '../api/names.js';
import type { EC2NodeClass } from '../api/nodeclass.js';
import { selects, type LabelSelector } from '../api/selector.js';
import type { InstanceType } from './instance-type.js';
import { ARCHITECTURES } from './type-labels.js';

export type NodeClassStatus = Omit<NonNullable<EC2NodeClass['status']>, 'conditions'>;
export type ResolvedImage = NonNullable<NodeClassStatus['amis']>[number];
export type ImageRequirement = ResolvedImage['requirements'][number];

/** The AMI that a node of this type would be launched from now. */
export function imageFor(nodeClass: EC2NodeClass, { labels }: Pick<InstanceType, 'labels'>): string | undefined {
  const suits = ({ requirements }: ResolvedImage): boolean =>
    selects({ matchExpressions: requirements } as LabelSelector, labels);
  return nodeClass.status?.amis?.find(suits)?.id;
}

/** What a type must have to boot an image, in the order in which Karpenter lists it. */
export function imageRequirements(architecture: string, variant: ImageRequirement[]): ImageRequirement[] {
  return [{ key: LABELS.arch, operator: 'In', values: [ARCHITECTURES[architecture] ?? architecture] }, ...variant].sort(
    (one, other) => one.key.length - other.key.length || one.key.localeCompare(other.key),
  );
}
