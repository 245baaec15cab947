import { afterEach, expect, jest, test } from '@jest/globals';
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { KINDS } from '../../../../activities/kube/kinds.js';
import { clientOf } from '../../../support/stand-in-api.js';

let api: Awaited<ReturnType<typeof clientOf>>;
afterEach(() => {
  jest.useRealTimers();
  api.close();
});

/** Three pages of one object each. */
const paged = (itemOf: (page: number) => unknown) =>
  clientOf(({ url = '' }) => {
    const page = Number(/continue=(\d)/.exec(url)?.[1] ?? 0);
    return { metadata: { resourceVersion: '7', continue: page < 2 ? `${page + 1}` : '' }, items: [itemOf(page)] };
  });

test('a list has the items of every page, in order', async () => {
  api = await paged((page) => ({ metadata: { name: `item-${page}` } }));
  const names = (await api.kube.list(KINDS.namespace)).map(({ metadata }) => metadata.name);
  expect(names).toEqual(['item-0', 'item-1', 'item-2']);
});

test('an unreadable item fails the list while the next page is on its way', async () => {
  api = await paged(() => ({ metadata: {} }));
  await expect(api.kube.list(KINDS.namespace)).rejects.toThrow('name');
});

test('a rotated token is taken up', async () => {
  const tokens: unknown[] = [];
  api = await clientOf(({ headers }) => tokens.push(headers.authorization));
  jest.useFakeTimers();
  await api.kube.probe(10_000);
  writeFileSync(api.tokenFile, 'second');
  jest.advanceTimersByTime(61_000);
  await api.kube.probe(10_000);
  expect(tokens).toEqual(['Bearer first', 'Bearer second']);
});

test("a slow API server is asked for four nodes' pods at a time, by all clients of one connection", async () => {
  let [open, mostOpen] = [0, 0];
  api = await clientOf(async () => {
    mostOpen = Math.max(mostOpen, ++open);
    await sleep(50);
    open--;
    return { metadata: { resourceVersion: '7' }, items: [] };
  });
  const lists = Array.from({ length: 12 }, (_, index) => api.kube.guardedBy(() => {}).podsOn(`node-${index}`));
  expect(await Promise.all(lists)).toHaveLength(12);
  expect(mostOpen).toBeLessThanOrEqual(4);
});

test('drains whose lists hang hold up neither a drain that is due nor anyone else', async () => {
  let answerDrains = () => {};
  const isAnswering = new Promise<void>((resolve) => (answerDrains = resolve));
  api = await clientOf(async ({ url = '' }) => {
    if (url.includes('drained')) await isAnswering;
    return { metadata: { resourceVersion: '7' }, items: [] };
  });
  const drains = Array.from({ length: 12 }, (_, index) => api.kube.podsOn(`drained-${index}`, 'drains'));
  expect(await Promise.all([api.kube.podsOn('spot', 'dueDrains'), api.kube.podsOn('candidate')])).toEqual([[], []]);
  answerDrains();
  expect(await Promise.all(drains)).toHaveLength(12);
});
