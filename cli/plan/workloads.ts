import { z } from 'zod';
import { bareObjectSchema, daemonSetSchema, type DaemonSet } from '../../core/api/kubernetes.js';
import { isDeleting, keyOf, objectMetaSchema, type KubeObject } from '../../core/api/metadata.js';
import {
  belongsToNode,
  claimSpecSchema,
  coreConditionSchema,
  isActive,
  podSchema,
  podTemplateSchema,
  type Pod,
  type PodSpec,
} from '../../core/api/pod.js';
import { parseQuantity } from '../../core/api/quantity.js';
import { UsageError } from '../failure.js';
import type { Found, Objects, Warn } from './objects.js';

/** More than Kubernetes supports in one cluster, and still planned in bounded time and memory. */
const MAX_PODS = 250_000;

const count = z.number().int().min(0);

const workloadSchema = z.object({
  metadata: objectMetaSchema,
  spec: z.object({
    template: podTemplateSchema,
    replicas: count.default(1),
    // A Job's.
    parallelism: count.default(1),
    completions: count.optional(),
    suspend: z.boolean().optional(),
    // A StatefulSet's.
    ordinals: z.object({ start: count.optional() }).optional(),
    volumeClaimTemplates: z
      .array(z.object({ metadata: z.object({ name: z.string() }), spec: claimSpecSchema }))
      .default([]),
  }),
  status: z.object({ succeeded: count.optional(), conditions: z.array(coreConditionSchema).optional() }).optional(),
});

type Workload = Found<z.infer<typeof workloadSchema>> & { kind: string };

const WORKLOAD_KINDS = [
  ['apps', 'StatefulSet'],
  ['apps', 'Deployment'],
  ['apps', 'ReplicaSet'],
  ['', 'ReplicationController'],
  ['batch', 'Job'],
] as const;

export interface Workloads {
  pods: Pod[];
  daemonSets: DaemonSet[];
  /** The claims that controllers would make for those pods. */
  impliedClaims: (KubeObject & { spec: z.infer<typeof claimSpecSchema> })[];
}

function replicasOf({ kind, object: { spec, status } }: Workload): number {
  if (kind !== 'Job') return spec.replicas;
  const isOver = status?.conditions?.some(({ type, status }) => /^(Complete|Failed)$/.test(type) && status === 'True');
  if (spec.suspend || isOver) return 0;
  return Math.max(0, Math.min(spec.parallelism, (spec.completions ?? Infinity) - (status?.succeeded ?? 0)));
}

function checkAmounts(where: string, path: string, spec: PodSpec): void {
  const holders = [
    ...spec.containers.map(({ resources }, at) => [`containers[${at}].resources`, resources] as const),
    ...(spec.initContainers ?? []).map(({ resources }, at) => [`initContainers[${at}].resources`, resources] as const),
    ['resources', spec.resources] as const,
  ];
  const lists = holders.flatMap(([field, resources]) => [
    [`${field}.requests`, resources?.requests] as const,
    [`${field}.limits`, resources?.limits] as const,
  ]);
  for (const [field, quantities] of [...lists, ['overhead', spec.overhead] as const]) {
    for (const [name, quantity] of Object.entries(quantities ?? {})) {
      const amount = parseQuantity(quantity) ?? NaN;
      if (amount >= 0 && Number.isFinite(amount)) continue;
      throw new UsageError(`${where}: ${path}.${field}.${name}: expected an amount from 0 up, but found ${quantity}`);
    }
  }
}

/** `kubectl get all` lists a Deployment, its ReplicaSets and their pods, which are all the same pods. */
function ownedAmong(workloads: Workload[]): (object: KubeObject) => boolean {
  const known = new Set(workloads.map(({ kind, object }) => `${kind} ${keyOf(object)}`));
  return ({ metadata: { namespace, ownerReferences = [], labels } }) =>
    ownerReferences.some(({ kind, name }) => {
      const deployment = kind === 'ReplicaSet' && name.replace(`-${labels?.['pod-template-hash']}`, '');
      return known.has(`${kind} ${namespace}/${name}`) || known.has(`Deployment ${namespace}/${deployment}`);
    });
}

function podNameOf({ object }: Workload, stem: string, index: number): string {
  return `${stem}-${index + (object.spec.ordinals?.start ?? 0)}`;
}

function podsOf(workload: Workload, stem: string, impliedClaims: Workloads['impliedClaims']): Pod[] {
  const { metadata, spec } = workload.object;
  const { namespace } = metadata;
  const ownerReferences = [{ apiVersion: '', kind: workload.kind, name: stem, uid: '' }];
  return Array.from({ length: replicasOf(workload) }, (_, index) => {
    const name = podNameOf(workload, stem, index);
    const pod = {
      metadata: { name, namespace, labels: spec.template.metadata?.labels, ownerReferences },
      spec: spec.template.spec,
    };
    if (spec.volumeClaimTemplates.length === 0) return pod;
    const volumes = spec.volumeClaimTemplates.map((template) => {
      const claimName = `${template.metadata.name}-${name}`;
      impliedClaims.push({ metadata: { name: claimName, namespace }, spec: template.spec });
      return { name: template.metadata.name, persistentVolumeClaim: { claimName } };
    });
    const others = (pod.spec.volumes ?? []).filter(({ name }) => !volumes.some((volume) => volume.name === name));
    return { ...pod, spec: { ...pod.spec, volumes: [...others, ...volumes] } };
  });
}

function ephemeralClaimsOf({ metadata, spec }: Pod): Workloads['impliedClaims'] {
  return (spec.volumes ?? []).flatMap(({ name, ephemeral }) => {
    const claim = { name: `${metadata.name}-${name}`, namespace: metadata.namespace };
    return ephemeral ? [{ metadata: claim, spec: ephemeral.volumeClaimTemplate?.spec ?? {} }] : [];
  });
}

function refuseTooMany(workloads: Workload[], barePods: number): void {
  let total = barePods;
  for (const workload of workloads) {
    total += replicasOf(workload);
    if (total <= MAX_PODS) continue;
    const field = workload.kind === 'Job' ? 'spec.parallelism' : 'spec.replicas';
    throw new UsageError(`${workload.where}: ${field}: that makes ${total} pods, and the limit is ${MAX_PODS}`);
  }
  if (total > MAX_PODS) throw new UsageError(`the input has ${total} pods, and the limit is ${MAX_PODS}`);
}

/** The pods that the manifests would make in an empty cluster. */
export function readWorkloads(objects: Objects, warn: Warn): Workloads {
  const all = WORKLOAD_KINDS.flatMap(([group, kind]) =>
    objects.read(group, kind, workloadSchema).map((found) => ({ ...found, kind })),
  );
  const isOwned = ownedAmong(all);
  const workloads = all.filter(({ object }) => !isOwned(object) && !isDeleting(object));
  const bare = objects
    .read('', 'Pod', podSchema)
    .filter(({ object }) => isActive(object) && !belongsToNode(object) && !isOwned(object));
  const daemonSets = objects.read('apps', 'DaemonSet', daemonSetSchema);
  refuseTooMany(workloads, bare.length);
  for (const { where, object } of bare) checkAmounts(where, 'spec', object.spec);
  for (const { where, object } of [...workloads, ...daemonSets]) {
    checkAmounts(where, 'spec.template.spec', object.spec.template.spec);
  }
  for (const { where } of objects.read('batch', 'CronJob', bareObjectSchema)) {
    warn(`${where} is left out, as its pods come and go`);
  }

  const impliedClaims: Workloads['impliedClaims'] = [];
  const pods = new Map(bare.map(({ object }) => [keyOf(object), object]));
  for (const workload of workloads) {
    const { name, namespace } = workload.object.metadata;
    const isTaken = (stem: string): boolean =>
      Array.from({ length: replicasOf(workload) }).some((_, index) =>
        pods.has(`${namespace}/${podNameOf(workload, stem, index)}`),
      );
    let stem = name;
    while (isTaken(stem)) stem += `-${workload.kind.toLowerCase()}`;
    if (stem !== name) warn(`${workload.where}: its pods are called ${stem}-N here, as others have their names`);
    for (const pod of podsOf(workload, stem, impliedClaims)) pods.set(keyOf(pod), pod);
  }
  return {
    pods: [...pods.values()],
    daemonSets: daemonSets.map(({ object }) => object),
    impliedClaims: [...impliedClaims, ...[...pods.values()].flatMap(ephemeralClaimsOf)],
  };
}
