import type { KubernetesObject } from '@kubernetes/client-node';
import { execa } from 'execa';
import { join } from 'node:path';
import { parseAllDocuments } from 'yaml';
import { packageRoot } from '../../infra/sandbox/package-root.js';
import { ensurePrograms } from '../../infra/sandbox/programs.js';

export const CHART = join(packageRoot, 'infra/chart');
export const CRD_CHART = join(packageRoot, 'infra/chart-crds');

export type Manifest = KubernetesObject & { kind: string; metadata: { name: string; namespace?: string } };
export type Values = { settings?: object } & Record<string, unknown>;

/** It reaches a cluster only if given a kubeconfig. `values` are on stdin, for `--values -`. Does not throw. */
export async function helm(args: string[], values: object = {}, KUBECONFIG = '/dev/null') {
  const programs = await ensurePrograms({ name: 'helm', packages: ['kubernetes-helm=4.2.0'] });
  const options = { input: JSON.stringify(values), env: { KUBECONFIG }, reject: false };
  const { exitCode, stdout, stderr } = await execa(join(programs, 'helm'), args, options);
  return { exitCode, stdout, stderr };
}

/** The chart's objects, for the sandbox's cluster name unless the values give another. Throws Helm's refusal. */
export async function renderChart(values: Values = {}, namespace = 'kube-system') {
  const { exitCode, stdout, stderr } = await helm(['template', 'joiner', CHART, '-n', namespace, '--values', '-'], {
    ...values,
    settings: { clusterName: 'sandbox', ...values.settings },
  });
  if (exitCode !== 0) throw new Error(stderr);
  return parseAllDocuments(stdout).flatMap((document) => (document.toJS() as Manifest | null) ?? []);
}
