import { KubeConfig } from '@kubernetes/client-node';
import { existsSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import http, { type ClientRequest, type IncomingMessage } from 'node:http';
import https, { type RequestOptions } from 'node:https';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
import { RequestBudget } from '../../core/ec2/request-budget.js';
import { messageOf } from '../../core/errors.js';

const CALL_TIMEOUT_MS = 30_000;
/** The library reads its files each time that it is asked, which a burst of calls need not repeat. Tokens rotate. */
const CREDENTIALS_KEPT_MS = 1_000;

type Credentials = RequestOptions & { headers: Record<string, string> };

export interface ConnectionOptions {
  kubeconfig?: string;
  context?: string;
  qps?: number;
  burst?: number;
}

export interface Call {
  method?: 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';
  path: string;
  query?: Record<string, string | undefined>;
  body?: unknown;
  /** Asked just before the first byte leaves, since a process can be frozen while it waits for a connection. */
  guard?: () => void;
  signal?: AbortSignal;
  /** For `json`. It runs from the call's turn in the budget. */
  timeoutMs?: number;
}

/** The API server answered, and refused. */
export class KubeError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export function hasStatus(error: unknown, ...statuses: number[]): error is KubeError {
  return error instanceof KubeError && statuses.includes(error.status);
}

/** Validation, RBAC or an admission policy said no, and would say so again. */
export function isRefusal(error: unknown): error is KubeError {
  return hasStatus(error, 400, 403, 422);
}

/**
 * HTTP to the API server. The Kubernetes library supplies the kubeconfig and its credentials, but not the calls: it
 * would open a TLS connection for each.
 */
export class KubeConnection {
  readonly server: string;
  private readonly config: KubeConfig;
  private readonly transport: typeof http | typeof https;
  private readonly agent: http.Agent;
  private readonly budget: RequestBudget | undefined;
  private known: { credentials: Credentials; untilMs: number } | undefined;

  constructor(options: ConnectionOptions = {}) {
    this.config = loadKubeConfig(options);
    this.budget = options.qps ? new RequestBudget(options.burst ?? 1, options.qps) : undefined;
    const cluster = this.config.getCurrentCluster();
    if (!cluster) throw new Error(`the kubeconfig has no cluster for the context "${this.config.getCurrentContext()}"`);
    this.server = cluster.server.replace(/\/$/, '');
    this.transport = this.server.startsWith('http:') ? http : https;
    this.agent = new this.transport.Agent({ keepAlive: true, maxSockets: 96, timeout: 30_000 });
  }

  /** The namespace of the kubeconfig's context. */
  get namespace(): string {
    return this.config.getContextObject(this.config.getCurrentContext())?.namespace ?? 'default';
  }

  /** The cluster's CA, in base64. */
  async caBundle(): Promise<string> {
    const { caData, caFile } = this.config.getCurrentCluster() ?? {};
    return caData ?? (caFile ? await readFile(caFile, 'base64') : '');
  }

  async json(call: Call): Promise<unknown> {
    await this.waitForBudget();
    const response = await this.open({ signal: AbortSignal.timeout(call.timeoutMs ?? CALL_TIMEOUT_MS), ...call });
    return JSON.parse(await textOf(response));
  }

  /** The reply as a stream. Throws a KubeError unless the status is 2xx. */
  async open({ method = 'GET', path, query = {}, body, guard, signal }: Call): Promise<IncomingMessage> {
    const url = new URL(this.server + path);
    for (const [name, value] of Object.entries(query)) if (value !== undefined) url.searchParams.set(name, value);
    const payload = body === undefined ? '' : JSON.stringify(body);
    const credentials = await this.credentials();
    const options: RequestOptions = {
      ...credentials,
      method,
      signal,
      headers: {
        ...credentials.headers,
        'user-agent': 'joiner',
        'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
        'content-length': Buffer.byteLength(payload),
      },
    };

    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      const request = this.transport
        .request(url, options, resolve)
        .on('error', (error) => reject(new Error(`cannot reach Kubernetes at ${this.server}: ${messageOf(error)}`)));
      if (!guard) return void request.end(payload);
      connected(request)
        .then(() => {
          guard();
          request.end(payload);
        })
        .catch((error: Error) => {
          reject(error);
          request.destroy();
        });
    });
    const status = response.statusCode ?? 0;
    if (status >= 300) throw new KubeError(status, refusalIn(await textOf(response)));
    return response;
  }

  /** Each of these may be as dead as one that has just hung, and would cost a call its whole timeout. */
  dropIdleSockets(): void {
    for (const socket of Object.values(this.agent.freeSockets).flat()) socket?.destroy();
  }

  close(): void {
    this.agent.destroy();
  }

  private async credentials(): Promise<Credentials> {
    if (this.known && performance.now() < this.known.untilMs) return this.known.credentials;
    const credentials: Credentials = { headers: {} };
    await this.config.applyToHTTPSOptions(credentials);
    if (!this.config.getCurrentCluster()?.proxyUrl) credentials.agent = this.agent;
    this.known = { credentials, untilMs: performance.now() + CREDENTIALS_KEPT_MS };
    return credentials;
  }

  private async waitForBudget(): Promise<void> {
    const nowMs = Date.now();
    const waitMs = (this.budget?.reserveSlot(nowMs) ?? nowMs) - nowMs;
    if (waitMs > 0) await sleep(waitMs);
  }
}

async function textOf(response: IncomingMessage): Promise<string> {
  return Buffer.concat((await response.toArray()) as Buffer[]).toString();
}

function connected(request: ClientRequest): Promise<void> {
  return new Promise((resolve) =>
    request.once('socket', (socket) =>
      socket.connecting ? socket.once('encrypted' in socket ? 'secureConnect' : 'connect', resolve) : resolve(),
    ),
  );
}

export function loadKubeConfig({ kubeconfig, context }: ConnectionOptions): KubeConfig {
  const { KUBECONFIG, KUBERNETES_SERVICE_HOST } = process.env;
  // Left to itself, the library would fall back to localhost:8080.
  if (!kubeconfig && !KUBECONFIG && !KUBERNETES_SERVICE_HOST && !existsSync(join(homedir(), '.kube', 'config'))) {
    throw new Error('no cluster is configured: set KUBECONFIG or pass --kubeconfig');
  }
  const config = new KubeConfig();
  try {
    if (kubeconfig) config.loadFromFile(kubeconfig);
    else config.loadFromDefault();
  } catch (error) {
    throw new Error(`cannot read the kubeconfig: ${messageOf(error).split('\n')[0]}`, { cause: error });
  }
  if (context) config.setCurrentContext(context);
  return config;
}

function refusalIn(body: string): string {
  try {
    return z.object({ message: z.string() }).parse(JSON.parse(body)).message;
  } catch {
    return body.trim();
  }
}
