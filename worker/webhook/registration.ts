import { WEBHOOK_CONFIGURATION, WEBHOOK_NAME } from '../../activities/deletion/own-objects.js';
import type { KubeClient } from '../../activities/kube/client.js';
import { hasStatus } from '../../activities/kube/connection.js';
import { KINDS, type Kind } from '../../activities/kube/kinds.js';
import type { Services } from '../../activities/services.js';
import type { KubeObject } from '../../core/api/metadata.js';
import { CRD_NAMES } from '../../core/api/names.js';
import { fromSecretData, renewed, toSecretData, type Credentials } from './credentials.js';

const labels = { 'app.kubernetes.io/managed-by': 'joiner' };

/** The credentials that all replicas share, made or renewed if need be. Undefined after an uninstall. */
export async function sharedCredentials(services: Services, host: string): Promise<Credentials | undefined> {
  const { kube, settings } = services;
  const metadata = { name: WEBHOOK_NAME, namespace: settings.joinerNamespace, labels };
  const secret = await kube.get(KINDS.secret, metadata.name, metadata.namespace);
  const stored = fromSecretData(secret?.data);
  const credentials = await renewed(stored, host, Date.now());
  if (credentials === stored) return stored;
  const data = toSecretData(credentials);
  if (secret) {
    // If another replica wrote first, its credentials stand.
    await kube.update(KINDS.secret, secret, (current) => (current === secret ? { data } : undefined));
  } else {
    if (!(await isInstalled(kube))) return undefined;
    await create(services, KINDS.secret, { metadata, data });
  }
  return fromSecretData((await kube.get(KINDS.secret, metadata.name, metadata.namespace))?.data);
}

export async function register(services: Services, webhooks: object[]): Promise<void> {
  const { kube } = services;
  const found = await kube.get(WEBHOOK_CONFIGURATION, WEBHOOK_NAME);
  if (found) await kube.update(WEBHOOK_CONFIGURATION, found, () => ({ webhooks }));
  else if (await isInstalled(kube)) {
    await create(services, WEBHOOK_CONFIGURATION, { metadata: { name: WEBHOOK_NAME, labels }, webhooks });
  }
}

/** An uninstall always removes this CRD, and does so before the webhook, so nothing here brings the webhook back. */
async function isInstalled(kube: KubeClient): Promise<boolean> {
  return (await kube.get(KINDS.crd, CRD_NAMES.nodeClass)) !== undefined;
}

/** The chart makes both objects itself, and lets Joiner only fill them in. Nodes must not wait for someone to mend that. */
async function create(
  { kube, log }: Services,
  kind: Kind,
  object: KubeObject & Record<string, unknown>,
): Promise<void> {
  await kube.create(kind, object).catch((error: unknown) => {
    if (!hasStatus(error, 403, 409)) throw error;
    if (error.status === 409) return;
    const problem = `the ${kind.kind} ${WEBHOOK_NAME} is missing, so kubectl delete --grace-period has no effect`;
    log.warn({ error: error.message }, `${problem}; helm upgrade puts it back`);
  });
}
