// Reads user data as each family of images does at boot.
import { parse as parseToml } from 'smol-toml';
import { parse as parseYaml } from 'yaml';
import { z } from 'zod';
import type { ImageFamily } from '../aws/control.js';
import {
  flagValues,
  mergeSettings,
  parseTaint,
  readKubeletFlags,
  shellWords,
  type KubeletSettings,
} from './kubelet-settings.js';
import { mimeParts } from './mime.js';

const stringMap = z.record(z.string(), z.string()).optional();
const count = z.int().nonnegative().optional();

const nodeConfigSchema = z.object({
  apiVersion: z.literal('node.eks.aws/v1alpha1'),
  kind: z.literal('NodeConfig'),
  spec: z
    .object({
      cluster: z.record(z.string(), z.unknown()).nullish(),
      instance: z.object({ localStorage: z.object({ strategy: z.string().optional() }).nullish() }).nullish(),
      kubelet: z
        .object({
          flags: z.array(z.string()).nullish(),
          config: z
            .object({
              maxPods: count,
              podsPerCore: count,
              kubeReserved: stringMap,
              systemReserved: stringMap,
              evictionHard: stringMap,
              registerWithTaints: z
                .array(z.object({ key: z.string(), value: z.string().optional(), effect: z.string() }))
                .optional(),
            })
            .nullish(),
        })
        .nullish(),
    })
    .nullish(),
});

const given = z.string().min(1);
const clusterSchema = z.object({
  cluster: z.object({ name: given, apiServerEndpoint: given, certificateAuthority: given, cidr: given }),
});

function readNodeConfig(userData: string): KubeletSettings {
  const specs = mimeParts(userData)
    .filter(({ contentType, body }) =>
      contentType ? contentType === 'application/node.eks.aws' : !body.startsWith('#!') && body.includes('NodeConfig'),
    )
    .map(({ body }) => nodeConfigSchema.parse(parseYaml(body)).spec ?? {});
  if (specs.length === 0) throw new Error('it has no NodeConfig');

  const clusterFields = specs.flatMap((spec) => Object.entries(spec.cluster ?? {}));
  const { cluster } = clusterSchema.parse({ cluster: Object.fromEntries(clusterFields) });
  const configs = specs.map(({ kubelet, instance }): KubeletSettings => {
    const strategy = instance?.localStorage?.strategy;
    const { registerWithTaints, ...limits } = kubelet?.config ?? {};
    return { ...limits, taints: registerWithTaints, raid0: strategy ? strategy === 'RAID0' : undefined };
  });
  const flags = readKubeletFlags(specs.flatMap(({ kubelet }) => kubelet?.flags ?? []).join(' '));
  return [...configs, flags].reduce(mergeSettings, { clusterName: cluster.name });
}

function readBootstrapScript(userData: string): KubeletSettings {
  const call = mimeParts(userData)
    .filter(({ contentType }) => contentType === undefined || contentType === 'text/x-shellscript')
    .flatMap(({ body }) => body.replaceAll('\\\n', ' ').split('\n'))
    .map((line) => /^[^#]*\/etc\/eks\/bootstrap\.sh\s(.*)/.exec(line)?.[1])
    .findLast((words) => words !== undefined);
  if (call === undefined) throw new Error('it does not call /etc/eks/bootstrap.sh');
  const words = shellWords(call);
  return {
    ...readKubeletFlags(flagValues(words, '--kubelet-extra-args').join(' ')),
    // Every flag of that script takes a value.
    clusterName: words.find((word, index) => !word.startsWith('--') && !/^--[^=]+$/.test(words[index - 1] ?? '')),
    raid0: flagValues(words, '--local-disks').includes('raid0'),
  };
}

const bottlerocketSchema = z.object({
  settings: z.object({
    kubernetes: z.object({
      'cluster-name': given,
      'api-server': given,
      'cluster-certificate': given,
      'node-labels': stringMap,
      'node-taints': z.record(z.string(), z.union([z.string(), z.array(z.string())])).default({}),
      'max-pods': count,
      'kube-reserved': stringMap,
      'system-reserved': stringMap,
      'eviction-hard': stringMap,
    }),
    'bootstrap-commands': z.record(z.string(), z.object({ commands: z.array(z.array(z.string())) })).default({}),
  }),
});

function readBottlerocket(userData: string): KubeletSettings {
  const { kubernetes, 'bootstrap-commands': bootstrap } = bottlerocketSchema.parse(parseToml(userData)).settings;
  const commands = Object.values(bootstrap).flatMap(({ commands }) => commands.map((words) => words.join(' ')));
  return {
    clusterName: kubernetes['cluster-name'],
    labels: kubernetes['node-labels'],
    taints: Object.entries(kubernetes['node-taints']).flatMap(([key, values]) =>
      [values].flat().map((value) => parseTaint(`${key}=${value}`)),
    ),
    maxPods: kubernetes['max-pods'],
    kubeReserved: kubernetes['kube-reserved'],
    systemReserved: kubernetes['system-reserved'],
    evictionHard: kubernetes['eviction-hard'],
    raid0: commands.some((command) => command.startsWith('apiclient ephemeral-storage bind')),
  };
}

function readPowerShell(userData: string): KubeletSettings {
  const script = /<powershell>([^]*)<\/powershell>/.exec(userData)?.[1];
  if (!script?.includes('Start-EKSBootstrap.ps1'))
    throw new Error('no <powershell> block calls Start-EKSBootstrap.ps1');
  const parameter = (name: string): string | undefined => {
    const match = [...script.matchAll(new RegExp(`-${name}\\s+(?:'((?:[^']|'')*)'|"([^"]*)"|(\\S+))`, 'gi'))].at(-1);
    return match?.[1]?.replaceAll("''", "'") ?? match?.[2] ?? match?.[3];
  };
  return { ...readKubeletFlags(parameter('KubeletExtraArgs') ?? ''), clusterName: parameter('EKSClusterName') };
}

/** An image of the user's own making understands whichever format it is given. */
function readAnyFormat(userData: string): KubeletSettings {
  if (userData.includes('<powershell>')) return readPowerShell(userData);
  if (userData.includes('node.eks.aws')) return readNodeConfig(userData);
  return /^\s*\[?settings\b/m.test(userData) ? readBottlerocket(userData) : readBootstrapScript(userData);
}

const READERS: Record<ImageFamily, (userData: string) => KubeletSettings> = {
  AL2023: readNodeConfig,
  AL2: readBootstrapScript,
  Bottlerocket: readBottlerocket,
  Windows2019: readPowerShell,
  Windows2022: readPowerShell,
  Windows2025: readPowerShell,
  Custom: readAnyFormat,
};

/** Throws, with the reason, where an image of this family would not start its kubelet. */
export function readUserData(family: ImageFamily, userData: string): KubeletSettings {
  try {
    return READERS[family](userData);
  } catch (error) {
    if (!(error instanceof Error)) throw error;
    const reason = error instanceof z.ZodError ? z.prettifyError(error).replace(/\s+/g, ' ') : error.message;
    throw new Error(`the ${family} image cannot use its user data: ${reason}`, { cause: error });
  }
}
