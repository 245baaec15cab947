// A small Kubernetes client that keeps its connections open: the kubelets make thousands of calls in a burst.
import type { KubernetesObject } from '@kubernetes/client-node';
import { readFileSync } from 'node:fs';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { text } from 'node:stream/consumers';
import { loopbackUrl, type SandboxFolder } from './folder.js';

const MAX_CONNECTIONS = 16;
const SILENCE_TIMEOUT_MS = 60_000;

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  apply: 'application/apply-patch+yaml',
};

export class KubeError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch`: these HTTP statuses give `undefined`, and anything else is thrown on. */
export function tolerate(...statuses: number[]): (error: unknown) => undefined {
  return (error) => {
    if (error instanceof KubeError && statuses.includes(error.status)) return undefined;
    throw error;
  };
}

export interface KubeList<T> {
  metadata: { resourceVersion: string; continue?: string };
  items: T[];
}

/** The sandbox's API server, as its administrator. */
export class KubeApi {
  private readonly agent: Agent;
  private readonly server: string;
  private readonly token: string;

  constructor(folder: SandboxFolder) {
    const { ports, adminToken } = folder.readSettings();
    this.server = loopbackUrl(ports.apiserver, 'https');
    this.token = adminToken;
    this.agent = new Agent({ ca: readFileSync(folder.clusterCa), keepAlive: true, maxSockets: MAX_CONNECTIONS });
  }

  get<T = KubernetesObject>(path: string): Promise<T> {
    return this.call('GET', path);
  }

  create<T = KubernetesObject>(path: string, object: object): Promise<T> {
    return this.call('POST', path, object);
  }

  patch<T = KubernetesObject>(path: string, patch: object, type: keyof typeof PATCH_TYPES = 'merge'): Promise<T> {
    return this.call('PATCH', path, patch, PATCH_TYPES[type]);
  }

  /** Creates or updates, by server-side apply. */
  apply<T = KubernetesObject>(path: string, object: object): Promise<T> {
    return this.patch(`${path}?fieldManager=sandbox&force=true`, object, 'apply');
  }

  async delete(path: string, options: object = {}): Promise<void> {
    await this.call('DELETE', path, { apiVersion: 'v1', kind: 'DeleteOptions', ...options });
  }

  /** The reply as a stream. Throws a KubeError unless its status is a success. */
  async open(method: string, path: string, body?: object, type = 'application/json'): Promise<IncomingMessage> {
    const payload = body ? JSON.stringify(body) : '';
    const headers = {
      authorization: `Bearer ${this.token}`,
      'user-agent': 'sandbox',
      'content-type': type,
      'content-length': Buffer.byteLength(payload),
    };
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const call = request(this.server + path, { method, headers, agent: this.agent }, resolve).on('error', reject);
      if (!path.includes('watch=true')) call.setTimeout(SILENCE_TIMEOUT_MS, () => call.destroy(new Error('timed out')));
      call.end(payload);
    });
    const status = response.statusCode ?? 0;
    if (status < 300) return response;
    const reply = await text(response);
    const message = reply.startsWith('{') ? (JSON.parse(reply) as { message?: string }).message : reply;
    throw new KubeError(status, `${method} ${path}: ${status} ${message}`);
  }

  close(): void {
    this.agent.destroy();
  }

  private async call<T>(method: string, path: string, body?: object, type?: string): Promise<T> {
    return JSON.parse(await text(await this.open(method, path, body, type))) as T;
  }
}

export async function withKubeApi<T>(folder: SandboxFolder, use: (kube: KubeApi) => Promise<T>): Promise<T> {
  const kube = new KubeApi(folder);
  try {
    return await use(kube);
  } finally {
    kube.close();
  }
}
