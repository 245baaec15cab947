// kube-scheduler for simulations, written from its documentation and apart from the model in core that it judges.
// It knows CPU, memory, pod slots, nodeSelector, and required anti-affinity and spread among pods of one `app`.
import type { Node } from '../../../core/api/kubernetes.js';
import type { Pod } from '../../../core/api/pod.js';
import { parseResources, sumResources, type Resources } from '../../../core/api/quantity.js';
import type { Random } from './random.js';

const requestsOf = ({ spec }: Pod): Resources =>
  sumResources([
    { cpu: 0, memory: 0, pods: 1 },
    ...spec.containers.map((one) => parseResources(one.resources?.requests)),
  ]);

interface NodeInfo {
  node: Node;
  allocatable: Resources;
  requested: Resources;
  apps: (string | undefined)[];
}

const appOf = (pod: Pod) => pod.metadata.labels?.app;

export class KubeScheduler {
  private readonly infos = new Map<string, NodeInfo>();

  constructor(nodes: Node[], pods: Pod[]) {
    for (const node of nodes) {
      const allocatable = parseResources(node.status?.allocatable);
      this.infos.set(node.metadata.name, { node, allocatable, requested: { cpu: 0, memory: 0, pods: 0 }, apps: [] });
    }
    for (const pod of pods) if (pod.spec.nodeName) this.assume(pod, pod.spec.nodeName);
  }

  feasibleNodes(pod: Pod) {
    const requests = Object.entries(requestsOf(pod));
    const selector = Object.entries(pod.spec.nodeSelector ?? {});
    const avoided = pod.spec.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution ?? [];
    const rules = [
      ...avoided.map(({ topologyKey }) => this.ruleOn(pod, topologyKey, (here) => here === 0)),
      ...(pod.spec.topologySpreadConstraints ?? []).map(({ topologyKey, maxSkew }) =>
        this.ruleOn(pod, topologyKey, (here, fewest) => here + 1 - fewest <= maxSkew),
      ),
    ];
    return [...this.infos.values()]
      .filter(({ requested, allocatable }) =>
        requests.every(([name, amount]) => amount + (requested[name] ?? 0) <= (allocatable[name] ?? 0)),
      )
      .map(({ node }) => node)
      .filter((node) => !node.spec.taints?.length && rules.every((allows) => allows(node)))
      .filter((node) => selector.every(([key, value]) => node.metadata.labels?.[key] === value))
      .map((node) => node.metadata.name);
  }

  /** The node that the pod is bound to: the nominated one if it fits, or else one of those that score best. */
  schedule(pod: Pod, random: Random, nominated?: string) {
    const feasible = this.feasibleNodes(pod);
    if (feasible.length === 0) return undefined;
    const requests = requestsOf(pod);
    const scores = feasible.map((name) => (name === nominated ? Infinity : score(this.infos.get(name)!, requests)));
    const top = Math.max(...scores);
    const chosen = random.pick(feasible.filter((_, at) => scores[at] === top));
    this.assume(pod, chosen);
    return chosen;
  }

  private assume(pod: Pod, nodeName: string) {
    const info = this.infos.get(nodeName);
    if (!info) return;
    info.requested = sumResources([info.requested, requestsOf(pod)]);
    info.apps.push(appOf(pod));
  }

  private ruleOn(pod: Pod, key: string, allows: (here: number, fewest: number) => boolean) {
    const counts = new Map<string | undefined, number>();
    for (const { node, apps } of this.infos.values()) {
      const domain = node.metadata.labels?.[key];
      counts.set(domain, (counts.get(domain) ?? 0) + apps.filter((app) => app === appOf(pod)).length);
    }
    const fewest = Math.min(...counts.values());
    return (node: Node) => allows(counts.get(node.metadata.labels?.[key])!, fewest);
  }
}

/** NodeResourcesFit's LeastAllocated and NodeResourcesBalancedAllocation, each a whole number up to 100. */
function score({ allocatable, requested }: NodeInfo, requests: Resources) {
  const [cpu = 0, memory = 0] = ['cpu', 'memory'].map(
    (name) => (requested[name]! + requests[name]!) / allocatable[name]!,
  );
  const leastAllocated = Math.floor((Math.floor((1 - cpu) * 100) + Math.floor((1 - memory) * 100)) / 2);
  const standardDeviation = Math.abs(cpu - memory) / 2;
  return leastAllocated + Math.floor((1 - standardDeviation) * 100);
}
