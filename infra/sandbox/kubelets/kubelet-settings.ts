import type { V1Taint } from '@kubernetes/client-node';
import { parse } from 'shell-quote';
import { z } from 'zod';

/** What user data tells a node. */
export interface KubeletSettings {
  clusterName?: string;
  labels?: Record<string, string>;
  taints?: V1Taint[];
  maxPods?: number;
  podsPerCore?: number;
  kubeReserved?: Record<string, string>;
  systemReserved?: Record<string, string>;
  evictionHard?: Record<string, string>;
  raid0?: boolean;
}

/** Later settings win, and maps are merged key by key. */
export function mergeSettings(first: KubeletSettings, second: KubeletSettings): KubeletSettings {
  return {
    clusterName: second.clusterName ?? first.clusterName,
    labels: { ...first.labels, ...second.labels },
    taints: second.taints ?? first.taints,
    maxPods: second.maxPods ?? first.maxPods,
    podsPerCore: second.podsPerCore ?? first.podsPerCore,
    kubeReserved: { ...first.kubeReserved, ...second.kubeReserved },
    systemReserved: { ...first.systemReserved, ...second.systemReserved },
    evictionHard: { ...first.evictionHard, ...second.evictionHard },
    raid0: second.raid0 ?? first.raid0,
  };
}

/** The words of a shell command line, up to its first operator or comment. */
export function shellWords(line: string): string[] {
  const tokens = parse(line);
  const end = tokens.findIndex((token) => typeof token !== 'string');
  return tokens.slice(0, end < 0 ? undefined : end).filter((token) => typeof token === 'string');
}

/** Every value given to a flag, as `--name value` or `--name=value`. */
export function flagValues(words: string[], name: string): string[] {
  return words.flatMap((word, index) => {
    if (word.startsWith(`${name}=`)) return [word.slice(name.length + 1)];
    return word === name ? words.slice(index + 1, index + 2) : [];
  });
}

/** Reads `key=value:Effect` or `key:Effect`. */
export function parseTaint(text: string): V1Taint {
  const [, key, value, effect] = /^([^=:]+)(?:=([^:]*))?:(NoSchedule|PreferNoSchedule|NoExecute)$/.exec(text) ?? [];
  if (!key || !effect) throw new Error(`"${text}" is not a taint`);
  return { key, effect, ...(value && { value }) };
}

export function readKubeletFlags(line: string): KubeletSettings {
  const words = shellWords(line);
  const list = (name: string): string[] => flagValues(words, name).join().split(',').filter(Boolean);
  const count = (name: string): number | undefined =>
    z.coerce.number(`${name} is not a number`).int().optional().parse(flagValues(words, name).at(-1));
  const map = (name: string, separator = '='): Record<string, string> =>
    Object.fromEntries(
      list(name).map((pair) => {
        const at = pair.indexOf(separator);
        if (at < 1) throw new Error(`${name} has "${pair}", which lacks "${separator}"`);
        return [pair.slice(0, at), pair.slice(at + 1)];
      }),
    );
  const taints = list('--register-with-taints').map(parseTaint);
  return {
    labels: map('--node-labels'),
    taints: taints.length > 0 ? taints : undefined,
    maxPods: count('--max-pods'),
    podsPerCore: count('--pods-per-core'),
    kubeReserved: map('--kube-reserved'),
    systemReserved: map('--system-reserved'),
    evictionHard: map('--eviction-hard', '<'),
  };
}
