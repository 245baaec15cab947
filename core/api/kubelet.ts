import { z } from 'zod';
import { keysAmong, rules, type Rule } from './cel.js';
import { integer, QUANTITY, quantityText, whole } from './fields.js';
import { stringMapSchema } from './metadata.js';

const SIGNALS = keysAmong([
  'memory.available',
  'pid.available',
  ...['nodefs', 'imagefs'].flatMap((disk) => [`${disk}.available`, `${disk}.inodesFree`]),
]);
const PERCENTAGE = String.raw`([0-9]{1,2}(\.[0-9]{1,2})?|100(\.00?)?)%`;

const thresholds = z
  .record(z.string(), z.string().regex(whole(`(${PERCENTAGE}|${QUANTITY})?`), 'expected a percentage or a quantity'))
  .meta(rules(SIGNALS));

const reserved = z.record(z.string(), quantityText).meta(
  rules(keysAmong(['cpu', 'memory', 'ephemeral-storage', 'pid']), {
    rule: "!self.exists(key, self[key].startsWith('-'))",
    message: 'a reservation cannot be negative',
  }),
);

const percent = integer('int32').min(0).max(100);

const keysAlsoIn = (field: string, other: string): Rule => ({
  rule: `!has(self.${field}) || self.${field}.all(signal, signal in self.${other})`,
  message: `each signal in ${field} must also be in ${other}`,
});

export const kubeletSchema = z
  .object({
    clusterDNS: z.array(z.string()).optional().describe("The addresses of the cluster's DNS."),
    maxPods: integer('int32').min(0).optional().describe('The most pods on a node.'),
    podsPerCore: integer('int32').min(0).optional().describe('The most pods for each CPU.'),
    systemReserved: reserved.optional().describe('Kept back for the operating system.'),
    kubeReserved: reserved.optional().describe("Kept back for Kubernetes' own daemons."),
    evictionHard: thresholds.optional().describe('Levels at which pods are evicted at once.'),
    evictionSoft: thresholds.optional().describe('Levels at which pods are evicted after a grace period.'),
    evictionSoftGracePeriod: stringMapSchema.meta(rules(SIGNALS)).optional().describe('That period, for each signal.'),
    evictionMaxPodGracePeriod: integer('int32').optional().describe('Seconds that a softly evicted pod gets to stop.'),
    imageGCHighThresholdPercent: percent.optional().describe('The disk use at which images start to be removed.'),
    imageGCLowThresholdPercent: percent.optional().describe('The disk use at which that stops.'),
    cpuCFSQuota: z.boolean().optional().describe('Whether CPU limits are enforced.'),
  })
  .meta(
    rules(
      {
        rule:
          '!has(self.imageGCLowThresholdPercent) || !has(self.imageGCHighThresholdPercent) || ' +
          'self.imageGCLowThresholdPercent < self.imageGCHighThresholdPercent',
        message: 'imageGCLowThresholdPercent must be below imageGCHighThresholdPercent',
      },
      keysAlsoIn('evictionSoft', 'evictionSoftGracePeriod'),
      keysAlsoIn('evictionSoftGracePeriod', 'evictionSoft'),
    ),
  );
export type KubeletConfiguration = z.infer<typeof kubeletSchema>;
