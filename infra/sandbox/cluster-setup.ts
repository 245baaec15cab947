import type { V1CustomResourceDefinition } from '@kubernetes/client-node';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { z } from 'zod';
import { messageOf, SandboxInputError } from './errors.js';
import type { KubeApi } from './kube-api.js';
import { holdsWithin } from './wait.js';

export const SERVICE_CIDR = '10.96.0.0/16';
const ESTABLISH_TIMEOUT_MS = 60_000;

const KUBE_DNS = {
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name: 'kube-dns', namespace: 'kube-system', labels: { 'k8s-app': 'kube-dns' } },
  spec: { clusterIP: '10.96.0.10', ports: [{ name: 'dns', port: 53, protocol: 'UDP' }] },
};

const crdSchema = z.looseObject({
  kind: z.literal('CustomResourceDefinition'),
  metadata: z.looseObject({ name: z.string() }),
});
export type Crd = z.infer<typeof crdSchema>;

function readCrdFile(file: string): Crd[] {
  return parseAllDocuments(readFileSync(file, 'utf8')).flatMap((document) => {
    if (document.errors[0]) throw new Error(`${file}: ${document.errors[0].message.split('\n')[0]}`);
    const value: unknown = document.toJS();
    if (value === null) return [];
    const crd = crdSchema.safeParse(value);
    if (!crd.success) throw new Error(`${file} holds something other than a CustomResourceDefinition`);
    return [crd.data];
  });
}

export function readCrds(folder: string): Crd[] {
  try {
    const files = readdirSync(folder).filter((file) => /\.ya?ml$/.test(file));
    if (files.length === 0) throw new Error('it has no YAML file');
    return files.flatMap((file) => readCrdFile(join(folder, file)));
  } catch (error) {
    throw new SandboxInputError(`cannot read CRDs from ${folder}: ${messageOf(error)}`);
  }
}

export async function installCrds(kube: KubeApi, crds: Crd[]): Promise<void> {
  const install = async (crd: Crd): Promise<void> => {
    const path = `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${crd.metadata.name}`;
    await kube.apply(path, crd);
    const established = await holdsWithin(ESTABLISH_TIMEOUT_MS, async () => {
      const { status } = await kube.get<V1CustomResourceDefinition>(path);
      return status?.conditions?.some(({ type, status }) => type === 'Established' && status === 'True') ?? false;
    });
    if (!established) throw new Error(`the CRD ${crd.metadata.name} was not established`);
  };
  await Promise.all(crds.map(install));
}

/** Nothing answers there, but the controller reads the address for its nodes' user data. */
export async function installDnsService(kube: KubeApi): Promise<void> {
  await kube.apply('/api/v1/namespaces/kube-system/services/kube-dns', KUBE_DNS);
}
