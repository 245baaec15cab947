import type { IncomingMessage } from 'node:http';
import { KubeConnection, type Call } from '../../activities/kube/connection.js';

/** Sends nothing but reads, whatever its credentials would allow. */
export class ReadOnlyConnection extends KubeConnection {
  override async open(call: Call): Promise<IncomingMessage> {
    const { method = 'GET', path } = call;
    if (method !== 'GET') throw new Error(`a dry run writes nothing, and so refuses ${method} ${path}`);
    return super.open(call);
  }
}
