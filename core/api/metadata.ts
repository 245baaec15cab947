import { z } from 'zod';

export const stringMapSchema = z.record(z.string(), z.string());

const ownerReferenceSchema = z.object({
  apiVersion: z.string(),
  kind: z.string(),
  name: z.string(),
  uid: z.string(),
  controller: z.boolean().optional(),
  blockOwnerDeletion: z.boolean().optional(),
});

/** What the API server assigns is optional, because manifests on disk lack it. */
export const objectMetaSchema = z.object({
  name: z.string(),
  namespace: z.string().optional(),
  uid: z.string().optional(),
  resourceVersion: z.string().optional(),
  generation: z.number().optional(),
  creationTimestamp: z.string().nullish(),
  deletionTimestamp: z.string().optional(),
  deletionGracePeriodSeconds: z.number().optional(),
  labels: stringMapSchema.optional(),
  annotations: stringMapSchema.optional(),
  finalizers: z.array(z.string()).optional(),
  ownerReferences: z.array(ownerReferenceSchema).optional(),
});

export type ObjectMeta = z.infer<typeof objectMetaSchema>;
export type OwnerReference = z.infer<typeof ownerReferenceSchema>;

export interface KubeObject {
  metadata: ObjectMeta;
}

/** One life of a cluster-wide object: another object of the same name has another UID. */
export interface ObjectRef {
  name: string;
  uid: string;
}

export function refOf({ metadata }: KubeObject): ObjectRef {
  return { name: metadata.name, uid: metadata.uid ?? '' };
}

/** `NAMESPACE/NAME`, or the name alone for a cluster-wide object. */
export function keyOf({ metadata }: KubeObject): string {
  return metadata.namespace ? `${metadata.namespace}/${metadata.name}` : metadata.name;
}

export function labelOf(object: KubeObject | undefined, key: string): string | undefined {
  return object?.metadata.labels?.[key];
}

export function annotationOf(object: KubeObject | undefined, key: string): string | undefined {
  return object?.metadata.annotations?.[key];
}

export function isDeleting(object: KubeObject | undefined): boolean {
  return object?.metadata.deletionTimestamp !== undefined;
}

export function hasFinalizer(object: KubeObject, finalizer: string): boolean {
  return object.metadata.finalizers?.includes(finalizer) ?? false;
}

export function isOwnedBy(object: KubeObject, owner: KubeObject): boolean {
  return object.metadata.ownerReferences?.some(({ uid }) => uid === owner.metadata.uid) ?? false;
}

export function createdAtMs({ metadata }: KubeObject): number {
  return metadata.creationTimestamp ? Date.parse(metadata.creationTimestamp) : 0;
}

export function deletedAtMs(object: KubeObject | undefined): number | undefined {
  const timestamp = object?.metadata.deletionTimestamp;
  return timestamp === undefined ? undefined : Date.parse(timestamp);
}
