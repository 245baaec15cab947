// Manifests that work in the sandbox as they are. Each builder takes only what a test wants to differ.

type Strings = Record<string, string>;
type Fields = Record<string, unknown>;

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string; labels?: Strings; annotations?: Strings };
  spec: Fields;
}

interface Overrides {
  name?: string;
  /** The object's own. */
  labels?: Strings;
  annotations?: Strings;
  /** Merged into the spec: maps key by key, lists whole, and `undefined` removes a field. */
  spec?: Fields;
}

interface PodOverrides extends Overrides {
  namespace?: string;
  cpu?: string;
  memory?: string;
  podLabels?: Strings;
  podAnnotations?: Strings;
  podSpec?: Fields;
}

const isMap = (value: unknown): value is Fields => typeof value === 'object' && value !== null && !Array.isArray(value);

function merge(base: Fields, overrides: Fields = {}): Fields {
  const merged = { ...base };
  for (const [key, value] of Object.entries(overrides)) {
    merged[key] = isMap(value) && isMap(base[key]) ? merge(base[key], value) : value;
  }
  return merged;
}

function manifest(apiVersion: string, kind: string, name: string, spec: Fields, overrides: PodOverrides): Manifest {
  const { namespace, labels, annotations } = overrides;
  return { apiVersion, kind, metadata: { name, namespace, labels, annotations }, spec: merge(spec, overrides.spec) };
}

export function nodeClass({ name = 'default', ...overrides }: Overrides = {}): Manifest {
  const discovered = () => [{ tags: { 'karpenter.sh/discovery': 'sandbox' } }];
  const spec = {
    role: 'KarpenterNodeRole-sandbox',
    amiSelectorTerms: [{ alias: 'al2023@latest' }],
    subnetSelectorTerms: discovered(),
    securityGroupSelectorTerms: discovered(),
  };
  return manifest('karpenter.k8s.aws/v1', 'EC2NodeClass', name, spec, overrides);
}

interface PoolOverrides extends Overrides {
  nodeClass?: string;
  /** Each replaces the default requirement of its key. */
  requirements?: { key: string; operator: string; values?: string[]; minValues?: number }[];
  /** Merged into spec.template.spec. */
  template?: Fields;
  disruption?: Fields;
}

/** On-demand amd64 nodes of the c, m and r categories, never consolidated unless `disruption` says so. */
export function nodePool({ name = 'default', requirements = [], ...overrides }: PoolOverrides = {}): Manifest {
  const defaults = [
    { key: 'kubernetes.io/arch', operator: 'In', values: ['amd64'] },
    { key: 'karpenter.sh/capacity-type', operator: 'In', values: ['on-demand'] },
    { key: 'karpenter.k8s.aws/instance-category', operator: 'In', values: ['c', 'm', 'r'] },
  ];
  const template = {
    nodeClassRef: { group: 'karpenter.k8s.aws', kind: 'EC2NodeClass', name: overrides.nodeClass ?? 'default' },
    requirements: [...defaults.filter(({ key }) => !requirements.some((own) => own.key === key)), ...requirements],
  };
  const spec = {
    template: { spec: merge(template, overrides.template) },
    disruption: merge({ consolidateAfter: 'Never' }, overrides.disruption),
  };
  return manifest('karpenter.sh/v1', 'NodePool', name, spec, overrides);
}

/** A NodeClaim of no pool. */
export function bareClaim(name: string): Manifest {
  const { spec } = nodePool().spec.template as { spec: Fields };
  return manifest('karpenter.sh/v1', 'NodeClaim', name, spec, {});
}

function podTemplate(name: string, { cpu = '1', memory = '256Mi', podLabels, podAnnotations, podSpec }: PodOverrides) {
  const containers = [{ name: 'app', image: 'registry.k8s.io/pause:3.10', resources: { requests: { cpu, memory } } }];
  return {
    metadata: { labels: { app: name, ...podLabels }, annotations: podAnnotations },
    spec: merge({ containers }, podSpec),
  };
}

/** Pods of one CPU, labelled `app: NAME`. */
export function deployment({ name = 'web', replicas = 1, ...overrides }: PodOverrides & { replicas?: number } = {}) {
  const spec = { replicas, selector: { matchLabels: { app: name } }, template: podTemplate(name, overrides) };
  return manifest('apps/v1', 'Deployment', name, spec, overrides);
}

/** Pods of 100m that tolerate every taint. */
export function daemonSet({ name = 'agent', ...overrides }: PodOverrides = {}): Manifest {
  const podSpec = { tolerations: [{ operator: 'Exists' }], ...overrides.podSpec };
  const template = podTemplate(name, { cpu: '100m', memory: '64Mi', ...overrides, podSpec });
  return manifest('apps/v1', 'DaemonSet', name, { selector: { matchLabels: { app: name } }, template }, overrides);
}

/** A pod without an owner. */
export function pod({ name = 'solo', ...overrides }: PodOverrides = {}): Manifest {
  const { metadata, spec } = podTemplate(name, overrides);
  const labels = { ...metadata.labels, ...overrides.labels };
  const annotations = { ...metadata.annotations, ...overrides.annotations };
  return manifest('v1', 'Pod', name, spec, { ...overrides, labels, annotations });
}

interface PdbOverrides extends Overrides {
  namespace?: string;
  app?: string;
  minAvailable?: number | string;
  maxUnavailable?: number | string;
}

/** Guards the pods of `app`. With no number given, it allows no eviction. */
export function pdb({ app = 'web', name = app, minAvailable, maxUnavailable = 0, ...overrides }: PdbOverrides = {}) {
  const allowance = minAvailable === undefined ? { maxUnavailable } : { minAvailable };
  const spec = { selector: { matchLabels: { app } }, ...allowance };
  return manifest('policy/v1', 'PodDisruptionBudget', name, spec, overrides);
}
