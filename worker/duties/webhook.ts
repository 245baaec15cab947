import { messageOf } from '../../core/errors.js';
import type { Duty } from '../duty.js';
import { listen } from '../listen.js';
import { webhookHostOf, webhooksOf } from '../webhook/configuration.js';
import { certificateToServe, type Credentials } from '../webhook/credentials.js';
import { register, sharedCredentials } from '../webhook/registration.js';
import { reviewDelete } from '../webhook/review.js';
import { webhookServer } from '../webhook/server.js';
import { repeat } from '../work-queue.js';

/** Serves the DELETE webhook, and keeps its certificate and its registration. It needs neither Temporal nor the Lease. */
export const duty: Duty = {
  runsOn: 'everyReplica',
  async start(context) {
    const { settings, log } = context;
    const host = webhookHostOf(settings);
    if (!host) return log.warn('with no WEBHOOK_SERVICE or WEBHOOK_HOST, kubectl delete --grace-period has no effect');

    let credentials: Credentials | undefined;
    let servedCert: string | undefined;
    const server = webhookServer(
      () => credentials?.path,
      (request) => reviewDelete(context, request),
    );
    const port = await listen(server, settings, 'webhookPort');

    const refresh = async (mayRegister: boolean): Promise<void> => {
      credentials = await sharedCredentials(context, host);
      if (!credentials) return;
      const certificate = certificateToServe(credentials, host, Date.now());
      if (certificate && certificate.cert !== servedCert) server.setSecureContext(certificate);
      servedCert = certificate?.cert;
      if (mayRegister) await register(context, webhooksOf(settings, port, credentials));
    };
    await refresh(true).catch((cause: unknown) => {
      throw new Error(`cannot register the webhook: ${messageOf(cause)}`, { cause });
    });
    // Replicas with addresses of their own would otherwise take turns to overwrite each other's.
    repeat(context, 'refresh the webhook', settings.sweepInterval, () => refresh(context.mayDecide()));
  },
};
