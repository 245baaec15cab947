import { annotationOf, isDeleting } from '../../core/api/metadata.js';
import { ANNOTATIONS } from '../../core/api/names.js';
import { instanceIdOf } from '../../core/ec2/provider-id.js';
import { messageOf } from '../../core/errors.js';
import { done, waiting, type Step } from '../../core/step.js';
import { NODE_DELETED } from './join.js';
import type { OpenClaim } from './open-claim.js';

const RETAG_UP_TO_MS = 60 * 60_000;

/** Done when the claim is deleted. Until then a node costs nothing: its workflow sleeps with no timer. */
export async function serve(open: OpenClaim): Promise<Step> {
  if (open.isEnding) return done();
  const node = await open.readNode();
  if (!node || isDeleting(node)) return open.end(NODE_DELETED);
  const isNamed = await nameInstance(open, node.metadata.name);
  return waiting('running pods', { pollUpToMs: isNamed ? undefined : RETAG_UP_TO_MS });
}

/** The name is for people in the EC2 console, so a failure holds nothing up. */
async function nameInstance(open: OpenClaim, nodeName: string): Promise<boolean> {
  const { claim, services } = open;
  const instanceId = instanceIdOf(claim.status?.providerID);
  if (!instanceId || annotationOf(claim, ANNOTATIONS.tagged) === 'true') return true;
  const isNamedByClass = services.cache.classes.get(claim.spec.nodeClassRef.name)?.spec.tags?.Name !== undefined;
  try {
    if (!isNamedByClass) await services.cloud.tagInstance(instanceId, { Name: nodeName });
  } catch (error) {
    services.log.warn({ instanceId, error: messageOf(error) }, 'cannot tag an instance');
    return false;
  }
  await open.annotate({ [ANNOTATIONS.tagged]: 'true' });
  return true;
}
