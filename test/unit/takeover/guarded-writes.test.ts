import { afterEach, beforeEach, expect, test } from '@jest/globals';
import { once } from 'node:events';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { createServer, type Server } from 'node:http';
import type { AddressInfo } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { KubeClient } from '../../../activities/kube/client.js';
import { KubeConnection } from '../../../activities/kube/connection.js';
import { KINDS } from '../../../activities/kube/kinds.js';

/** The size of the connection's pool. */
const SOCKETS = 96;
const object = { metadata: { name: 'one', namespace: 'default', uid: 'u' } };

let server: Server;
let kube: KubeClient;
let guarded: KubeClient;
let received: string[];
let isAllowed: boolean;
let onRequest: () => void;

beforeEach(async () => {
  [received, isAllowed, onRequest] = [[], true, () => {}];
  server = createServer((request, response) => {
    received.push(`${request.method}`);
    onRequest();
    response.end(JSON.stringify(object));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const folder = mkdtempSync(join(tmpdir(), 'joiner-guard-'));
  const kubeconfig = join(folder, 'kubeconfig');
  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  const contexts = [{ name: 'test', context: { cluster: 'test' } }];
  writeFileSync(kubeconfig, JSON.stringify({ clusters: [{ name: 'test', cluster }], contexts }));
  kube = new KubeClient(new KubeConnection({ kubeconfig, context: 'test' }));
  rmSync(folder, { recursive: true });
  guarded = kube.guardedBy(() => {
    if (!isAllowed) throw new Error('not now');
  });
});

afterEach(() => {
  kube.connection.close();
  server.close();
});

test('a guard stops every kind of write, and no read', async () => {
  isAllowed = false;
  const writes = [
    guarded.create(KINDS.configMap, object),
    guarded.annotate(KINDS.configMap, object, { key: 'value' }),
    guarded.delete(KINDS.configMap, object),
    guarded.evict({ ...object, spec: { containers: [] } }),
  ];
  await Promise.all(writes.map((write) => expect(write).rejects.toThrow('not now')));
  await guarded.get(KINDS.configMap, 'one', 'default');
  isAllowed = true;
  await guarded.create(KINDS.configMap, object);
  expect(received).toEqual(['GET', 'POST']);
});

test('a write that has had to wait for a connection asks as it leaves', async () => {
  onRequest = () => (isAllowed = false);
  const reads = Array.from({ length: SOCKETS }, () => kube.get(KINDS.configMap, 'one', 'default'));
  await expect(guarded.create(KINDS.configMap, object)).rejects.toThrow('not now');
  await Promise.all(reads);
  expect(received).not.toContain('POST');
});
