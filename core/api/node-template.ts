// The fields that a NodePool's template hands on to each NodeClaim.
import { z } from 'zod';
import { NOT_EMPTY, rules } from './cel.js';
import { ATOMIC_LIST, duration, durationOrNever, qualifiedName, timestamp, whole } from './fields.js';

const taints = z
  .array(
    z.object({
      key: qualifiedName.min(1),
      value: qualifiedName.optional(),
      effect: z.enum(['NoSchedule', 'PreferNoSchedule', 'NoExecute']),
      timeAdded: timestamp.optional(),
    }),
  )
  .meta(ATOMIC_LIST);

const filled = z.string().meta(rules(NOT_EMPTY));

export const nodeTemplateFields = {
  nodeClassRef: z
    .object({
      group: z
        .string()
        .regex(whole('[^/]*'), 'expected a group without a version, such as karpenter.k8s.aws')
        .meta(rules(NOT_EMPTY)),
      kind: filled,
      name: filled,
    })
    .describe('The node class that holds the cloud settings.'),
  taints: taints.optional().describe('Taints that the node keeps.'),
  startupTaints: taints.optional().describe('Taints that an agent on the node removes. Pods need not tolerate them.'),
  expireAfter: durationOrNever.default('720h').describe('The age at which the node is deleted, or Never.'),
  terminationGracePeriod: duration.optional().describe('The longest that a drain may take. Unlimited when absent.'),
};
