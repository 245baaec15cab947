import type { IncomingMessage } from 'node:http';
import { finished } from 'node:stream/promises';
import { setImmediate } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import pLimit, { type LimitFunction } from 'p-limit';
import { z } from 'zod';
import type { Lease } from '../../core/api/kubernetes.js';
import { hasFinalizer, isDeleting, type KubeObject, type ObjectRef } from '../../core/api/metadata.js';
import type { Pod } from '../../core/api/pod.js';
import { hasStatus, kubeErrorOf, type Call, type KubeConnection } from './connection.js';
import { KINDS, type Kind } from './kinds.js';

/** Metadata is listed all day long. Its pages are small enough to be collected young, and leave no holes in the old heap. */
const PAGE_SIZES = { objects: 500, metadata: 100 };
const MAX_CONFLICTS = 8;
/**
 * An API server that lists from etcd reads all pods to find one node's. Many such lists at once would all time out, and
 * be sent again.
 */
const CONCURRENT_POD_LISTS = 4;
/** A renewal that hangs must leave time for another before the Lease lapses. */
const LEASE_TIMEOUT_MS = 5_000;
/** Short, since only its end shows that a quiet watch is alive. */
export const WATCH_SECONDS = 45;
/** The API server compresses only replies of more than 128 kB. */
const LIST_HEADERS = {
  objects: { 'accept-encoding': 'gzip' },
  metadata: {
    'accept-encoding': 'gzip',
    accept: 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json',
  },
};

/** Each waits for its own lists only, so that a mass drain holds up neither a deadline nor a disruption's last look. */
export type PodListQueue = 'drains' | 'dueDrains' | 'others';

export interface Scope {
  namespace?: string;
  fieldSelector?: string;
  labelSelector?: string;
}

/** A JSON merge patch: `null` removes a field, and a list replaces the whole list. */
export interface Patch {
  metadata?: Record<string, unknown>;
  [field: string]: unknown;
}

/** The object is gone, or its name now belongs to another. */
export class GoneError extends Error {
  constructor(
    readonly uid: string,
    message: string,
  ) {
    super(message);
  }
}

/** For `.catch`, where an object's end makes the write needless. */
export function ignoreGone(error: unknown): undefined {
  if (!(error instanceof GoneError)) throw error;
}

const pageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  // An empty list of metadata has null.
  items: z.array(z.unknown()).nullable(),
});
const watchEventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.unknown(),
});

/** Tells the listener of each event of an open watch, until the server closes it. */
export type Watch = (hear: (event: z.infer<typeof watchEventSchema>) => void) => Promise<void>;

/** Uncached, typed calls to the API server. Every write holds for one life of an object only. */
export class KubeClient {
  constructor(
    readonly connection: KubeConnection,
    private readonly guard?: () => void,
    private readonly podLists: Record<PodListQueue, LimitFunction> = {
      drains: pLimit(CONCURRENT_POD_LISTS),
      dueDrains: pLimit(CONCURRENT_POD_LISTS),
      others: pLimit(CONCURRENT_POD_LISTS),
    },
  ) {}

  /** The same connection, but a write is sent only if `guard` does not throw at that moment. */
  guardedBy(guard: () => void): KubeClient {
    return new KubeClient(this.connection, guard, this.podLists);
  }

  async get<T extends KubeObject>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined> {
    try {
      const call = { path: pathOf(kind, { name, namespace }), pool: poolOf(kind) };
      return kind.schema.parse(await this.connection.json(call));
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** That life of the object, as it is now. */
  async read<T extends KubeObject>(kind: Kind<T>, { name, uid }: ObjectRef, namespace?: string): Promise<T> {
    const object = await this.get(kind, name, namespace);
    if (!object || object.metadata.uid !== uid) throw new GoneError(uid, `${kind.kind} ${name} is gone`);
    return object;
  }

  /** A kind whose CRD is gone has no objects. */
  async list<T extends KubeObject>(kind: Kind<T>, scope: Scope = {}): Promise<T[]> {
    const objects: T[] = [];
    await this.scan(kind, scope, (item) => objects.push(kind.schema.parse(item)));
    return objects;
  }

  /** Visits each unparsed item, and returns the version to watch from, or undefined if the kind is not served. */
  async scan(
    kind: Kind,
    { namespace, ...selectors }: Scope,
    visit: (item: unknown) => void,
    parts: keyof typeof LIST_HEADERS = 'objects',
  ): Promise<string | undefined> {
    const pageAfter = async (token?: string): Promise<z.infer<typeof pageSchema>> => {
      const query = { ...selectors, limit: String(PAGE_SIZES[parts]), continue: token };
      const call = { path: pathOf(kind, { namespace }), query, headers: LIST_HEADERS[parts], pool: poolOf(kind) };
      return pageSchema.parse(await this.connection.json(call));
    };
    try {
      for (let page = await pageAfter(); ;) {
        const { items, metadata } = page;
        // The API server makes the next page while this one is visited.
        const [next] = await Promise.all([
          metadata.continue ? pageAfter(metadata.continue) : undefined,
          setImmediate().then(() => items?.forEach((item) => visit(item))),
        ]);
        if (!next) return metadata.resourceVersion;
        page = next;
      }
    } catch (error) {
      if (hasStatus(error, 404)) return undefined;
      throw error;
    }
  }

  /** Opens a watch, which must be followed at once. Either step throws 410 when the version is too old. */
  async watch(
    kind: Kind,
    { namespace, ...selectors }: Scope,
    resourceVersion: string,
    signal: AbortSignal,
  ): Promise<Watch> {
    const response = await this.connection.open({
      path: pathOf(kind, { namespace }),
      query: {
        ...selectors,
        resourceVersion,
        watch: '1',
        allowWatchBookmarks: '1',
        timeoutSeconds: `${WATCH_SECONDS}`,
      },
      pool: 'watches',
      signal,
    });
    return (hear) =>
      forEachLine(response, (line) => {
        const event = watchEventSchema.parse(JSON.parse(line));
        if (event.type === 'ERROR') throw kubeErrorOf(JSON.stringify(event.object));
        hear(event);
      });
  }

  /** Throws 409 if the name is taken. */
  async create<T extends KubeObject>(kind: Kind<T>, object: T & Record<string, unknown>): Promise<T> {
    const body = { apiVersion: kind.apiVersion, kind: kind.kind, ...object };
    const path = pathOf(kind, { namespace: object.metadata.namespace });
    return kind.schema.parse(await this.write({ method: 'POST', path, body, pool: poolOf(kind) }));
  }

  /**
   * Applies the patch that `change` makes for the object. If someone else wrote first, `change` is asked again about
   * the newer object. No patch, or one that changes nothing, makes no call. Throws GoneError.
   */
  async update<T extends KubeObject>(
    kind: Kind<T>,
    object: T,
    change: (current: T) => Patch | undefined,
    subresource?: 'status',
  ): Promise<T> {
    const { name, namespace, uid = '' } = object.metadata;
    const path = pathOf(kind, object.metadata) + (subresource ? `/${subresource}` : '');
    for (let current = object, conflicts = 0; ; current = await this.read(kind, { name, uid }, namespace)) {
      const patch = change(current);
      if (!patch || isAppliedTo(current, patch)) return current;
      const body = { ...patch, metadata: { ...patch.metadata, resourceVersion: current.metadata.resourceVersion } };
      try {
        return kind.schema.parse(await this.write({ method: 'PATCH', path, body }));
      } catch (error) {
        if (!hasStatus(error, 404, 409) || ++conflicts > MAX_CONFLICTS) throw error;
      }
    }
  }

  /**
   * Like `update`, but reads the Lease first and writes it back whole: API Priority and Fairness puts leader election
   * first only for get, create and update. Undefined if there is no such Lease.
   */
  async updateLease(
    key: { name: string; namespace?: string },
    change: (current: Lease) => Patch | undefined,
  ): Promise<Lease | undefined> {
    const call: Call = { path: pathOf(KINDS.lease, key), pool: 'leases', timeoutMs: LEASE_TIMEOUT_MS };
    for (let conflicts = 0; ;) {
      try {
        // Unparsed, so that the fields that Joiner does not read go back too.
        const stored = await this.connection.json(call);
        const current = KINDS.lease.schema.parse(stored);
        const patch = change(current);
        if (!patch) return current;
        return KINDS.lease.schema.parse(await this.write({ ...call, method: 'PUT', body: merged(stored, patch) }));
      } catch (error) {
        if (hasStatus(error, 404)) return undefined;
        if (!hasStatus(error, 409) || ++conflicts > MAX_CONFLICTS) throw error;
      }
    }
  }

  annotate<T extends KubeObject>(kind: Kind<T>, object: T, annotations: Record<string, string | null>): Promise<T> {
    return this.update(kind, object, () => ({ metadata: { annotations } }));
  }

  /** Does nothing once the object is terminating, when the API server takes no new finalizer. */
  addFinalizer<T extends KubeObject>(kind: Kind<T>, object: T, finalizer: string): Promise<T> {
    return this.update(kind, object, (current) =>
      hasFinalizer(current, finalizer) || isDeleting(current)
        ? undefined
        : { metadata: { finalizers: [...(current.metadata.finalizers ?? []), finalizer] } },
    );
  }

  async removeFinalizer<T extends KubeObject>(kind: Kind<T>, object: T, finalizer: string): Promise<void> {
    await this.update(kind, object, ({ metadata }) => ({
      metadata: { finalizers: metadata.finalizers?.filter((other) => other !== finalizer) },
    })).catch(ignoreGone);
  }

  /** An object that is already gone counts as deleted. */
  async delete(kind: Kind, { metadata }: KubeObject, options: { gracePeriodSeconds?: number } = {}): Promise<void> {
    const body = { ...options, preconditions: { uid: metadata.uid } };
    const pool = kind === KINDS.pod ? 'evictions' : 'general';
    await this.write({ method: 'DELETE', path: pathOf(kind, metadata), body, pool }).catch(ignoreSucceeded);
  }

  /** Throws at once while a PodDisruptionBudget forbids it (see `isBudgetRefusal`), and 500 for a pod under two. */
  async evict({ metadata }: Pod, options: { gracePeriodSeconds?: number } = {}): Promise<void> {
    const { name, namespace, uid } = metadata;
    const path = `${pathOf(KINDS.pod, metadata)}/eviction`;
    const body = { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace } };
    await this.write({
      method: 'POST',
      path,
      pool: 'evictions',
      body: { ...body, deleteOptions: { ...options, preconditions: { uid } } },
    }).catch(ignoreSucceeded);
  }

  /** Throws unless the API server can read its store within that time. */
  async probe(timeoutMs: number): Promise<void> {
    await this.connection.json({ path: pathOf(KINDS.namespace, {}), query: { limit: '1' }, pool: 'leases', timeoutMs });
  }

  podsOn(nodeName: string, queue: PodListQueue = 'others'): Promise<Pod[]> {
    return this.podLists[queue](() => this.list(KINDS.pod, { fieldSelector: `spec.nodeName=${nodeName}` }));
  }

  private write(call: Call): Promise<unknown> {
    return this.connection.json({ ...call, guard: this.guard });
  }
}

/** `readline` would cost a regular expression and several promises for each line. What `visit` throws ends the stream. */
function forEachLine(response: IncomingMessage, visit: (line: string) => void): Promise<void> {
  let unfinished = '';
  response.setEncoding('utf8').on('data', (chunk: string) => {
    const lines = chunk.split('\n');
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop() ?? '';
    try {
      for (const line of lines) if (!response.destroyed) visit(line);
    } catch (error) {
      response.destroy(error as Error);
    }
  });
  return finished(response);
}

/** 404: it is gone. 409: the name has another UID, so it is gone too. */
function ignoreSucceeded(error: unknown): void {
  if (!hasStatus(error, 404, 409)) throw error;
}

const poolOf = (kind: Kind): Call['pool'] => (kind === KINDS.lease ? 'leases' : 'general');

function pathOf({ apiVersion, plural }: Kind, { name, namespace }: { name?: string; namespace?: string }): string {
  const root = apiVersion === 'v1' ? '/api/v1' : `/apis/${apiVersion}`;
  const collection = namespace ? `${root}/namespaces/${encodeURIComponent(namespace)}/${plural}` : `${root}/${plural}`;
  return name === undefined ? collection : `${collection}/${encodeURIComponent(name)}`;
}

/** The value after a JSON merge patch. What the patch removes is left undefined, which JSON omits. */
function merged(value: unknown, patch: unknown): unknown {
  if (patch === undefined) return value;
  if (patch === null) return undefined;
  if (typeof patch !== 'object' || Array.isArray(patch)) return patch;
  const fields = (value ?? {}) as Record<string, unknown>;
  const changed = Object.entries(patch).map(([name, wanted]) => [name, merged(fields[name], wanted)] as const);
  return { ...fields, ...Object.fromEntries(changed) };
}

function isAppliedTo(value: unknown, patch: unknown): boolean {
  if (patch === undefined) return true;
  if (patch === null) return value === undefined;
  if (typeof patch !== 'object') return value === patch;
  if (Array.isArray(patch)) return isDeepStrictEqual(value ?? [], JSON.parse(JSON.stringify(patch)));
  const fields = (value ?? {}) as Record<string, unknown>;
  return Object.entries(patch).every(([name, wanted]) => isAppliedTo(fields[name], wanted));
}
