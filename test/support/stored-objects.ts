// Objects as the controller's cache holds them, for tests of pure decisions.
import type { Condition } from '../../core/api/conditions.js';
import { formatTimestamp } from '../../core/api/duration.js';
import type { Node } from '../../core/api/kubernetes.js';
import type { ObjectMeta } from '../../core/api/metadata.js';
import { nodeClaimSchema, type NodeClaim } from '../../core/api/nodeclaim.js';
import type { Pod } from '../../core/api/pod.js';
import { claimManifest } from './api-objects.js';

export const holds = (type: string, sinceMs = 0): Condition => ({
  type,
  status: 'True',
  reason: type,
  lastTransitionTime: formatTimestamp(sinceMs),
});

export function storedClaim(
  name: string,
  { metadata, spec, status }: { metadata?: Partial<ObjectMeta>; spec?: object; status?: NodeClaim['status'] } = {},
): NodeClaim {
  return nodeClaimSchema.parse({ ...claimManifest(spec), metadata: { name, uid: `uid-${name}`, ...metadata }, status });
}

export function storedNode(isReady: boolean, spec: Node['spec'] = {}, metadata: Partial<ObjectMeta> = {}): Node {
  const conditions = [{ type: 'Ready', status: isReady ? 'True' : 'Unknown' }];
  return { metadata: { name: 'node', ...metadata }, spec, status: { conditions } };
}

export function storedPod(name: string, metadata: Partial<ObjectMeta> = {}, status?: Pod['status']): Pod {
  return { metadata: { name, namespace: 'default', ...metadata }, spec: { containers: [] }, status };
}
