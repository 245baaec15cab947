import type { ConfigMap } from '../core/api/kubernetes.js';
import { CONFIG_MAPS } from '../core/api/names.js';
import { KINDS } from './kube/kinds.js';
import type { Services } from './services.js';

/** Past the cache, so that a node is never ended just after `joiner pause` has returned. */
export function readPauses({ kube, settings }: Pick<Services, 'kube' | 'settings'>): Promise<ConfigMap | undefined> {
  return kube.get(KINDS.configMap, CONFIG_MAPS.pause, settings.joinerNamespace);
}
