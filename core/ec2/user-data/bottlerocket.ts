import { parse, stringify } from 'smol-toml';
import { z } from 'zod';
import { UserDataError, type Bootstrap } from './bootstrap.js';

/** The keys of `settings.kubernetes` that Karpenter passes on. Bottlerocket does not boot with one that it lacks. */
const KNOWN_KEYS = new Set(
  `api-server cluster-certificate cluster-name cluster-dns-ip cluster-domain cloud-provider credential-providers
  node-labels node-taints max-pods static-pods system-reserved kube-reserved eviction-hard eviction-soft
  eviction-soft-grace-period eviction-max-pod-grace-period image-gc-high-threshold-percent
  image-gc-low-threshold-percent cpu-cfs-quota-enforced allowed-unsafe-sysctls server-tls-bootstrap registry-qps
  registry-burst event-qps event-burst kube-api-qps kube-api-burst container-log-max-size container-log-max-files
  container-log-max-workers container-log-monitor-interval cpu-manager-policy cpu-manager-policy-options
  cpu-manager-reconcile-period memory-manager-policy memory-manager-reserved-memory topology-manager-scope
  topology-manager-policy topology-manager-policy-options ids-per-pod shutdown-grace-period
  shutdown-grace-period-for-critical-pods seccomp-default pod-pids-limit device-ownership-from-security-context
  single-process-oom-kill hostname-override-source log-level`.split(/\s+/),
);

const table = z.looseObject({}).optional();
const documentSchema = z.object({
  settings: z
    .looseObject({ kubernetes: z.looseObject({ 'node-labels': table }).prefault({}), 'bootstrap-commands': table })
    .prefault({}),
});
type Settings = z.infer<typeof documentSchema>['settings'];

/** From this release on, Bottlerocket knows by itself which directories belong on the local disks. */
const FIRST_MINOR_THAT_BINDS_ALL = 46;

/** `release` is `latest`, or a text with the version in it, such as the image's name. */
export function bottlerocketUserData(bootstrap: Bootstrap, release: string): string {
  const settings = parseSettings(bootstrap.custom);
  const own = Object.entries(generatedSettings(bootstrap)).filter(([, value]) => value !== undefined);
  const kept = Object.entries(settings.kubernetes).filter(([key]) => KNOWN_KEYS.has(key));
  settings.kubernetes = {
    ...Object.fromEntries([...kept, ...own]),
    'node-labels': { ...settings.kubernetes['node-labels'], ...bootstrap.labels },
  };
  if (bootstrap.raid0) {
    settings['bootstrap-commands'] = {
      ...settings['bootstrap-commands'],
      '000-mount-instance-storage': { essential: true, mode: 'always', commands: mountCommands(release) },
    };
  }
  return stringify({ settings }, { numbersAsFloat: true });
}

export function droppedBottlerocketKeys(custom: string): string[] {
  return Object.keys(parseSettings(custom).kubernetes).filter((key) => !KNOWN_KEYS.has(key));
}

/** Integers are read as bigint, so that `1` and `1.0` each keep their TOML type. */
function parseSettings(custom: string): Settings {
  let document: unknown;
  try {
    document = parse(custom, { integersAsBigInt: true });
  } catch (cause) {
    // The rest of the message quotes the user data, which may hold secrets.
    const { message, line } = cause as Error & { line?: number };
    throw new UserDataError(`userData, line ${line}: ${message.split('\n')[0]}`);
  }
  const { data, error } = documentSchema.safeParse(document);
  if (!data) throw new UserDataError(`in userData, ${error.issues[0]?.path.join('.')} must be a TOML table`);
  return data.settings;
}

function generatedSettings({ cluster, kubelet, taints }: Bootstrap): Record<string, unknown> {
  const integer = (value?: number): bigint | undefined => (value === undefined ? undefined : BigInt(value));
  const taintsByKey = new Map<string, string[]>();
  for (const { key, value = '', effect } of taints) {
    taintsByKey.set(key, [...(taintsByKey.get(key) ?? []), `${value}:${effect}`]);
  }
  return {
    'cluster-name': cluster.name,
    'api-server': cluster.endpoint,
    'cluster-certificate': cluster.caBundle,
    'cluster-dns-ip': kubelet.clusterDNS?.[0],
    'max-pods': integer(kubelet.maxPods),
    'node-taints': Object.fromEntries(taintsByKey),
    'system-reserved': kubelet.systemReserved,
    'kube-reserved': kubelet.kubeReserved,
    'eviction-hard': kubelet.evictionHard,
    'eviction-soft': kubelet.evictionSoft,
    'eviction-soft-grace-period': kubelet.evictionSoftGracePeriod,
    'eviction-max-pod-grace-period': integer(kubelet.evictionMaxPodGracePeriod),
    'image-gc-high-threshold-percent': kubelet.imageGCHighThresholdPercent?.toString(),
    'image-gc-low-threshold-percent': kubelet.imageGCLowThresholdPercent?.toString(),
    'cpu-cfs-quota-enforced': kubelet.cpuCFSQuota,
  };
}

function mountCommands(release: string): string[][] {
  const [, major = 0, minor = 0] = /(?:^|v)(\d+)\.(\d+)\.\d+/.exec(release)?.map(Number) ?? [];
  const bindsAll = release === 'latest' || major > 1 || (major === 1 && minor >= FIRST_MINOR_THAT_BINDS_ALL);
  const directories = bindsAll ? [] : ['--dirs', '/var/lib/containerd', '/var/lib/kubelet', '/var/log/pods'];
  return [
    ['apiclient', 'ephemeral-storage', 'init'],
    ['apiclient', 'ephemeral-storage', 'bind', ...directories],
  ];
}
