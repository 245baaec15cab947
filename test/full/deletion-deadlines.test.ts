import { expect, test } from '@jest/globals';
import pLimit from 'p-limit';
import { formatTimestamp } from '../../core/api/duration.js';
import {
  claimOf,
  classesInAws,
  CRDS,
  deadlineIn,
  gone,
  guardedFamily,
  namesOf,
  POD_GRACE_SECONDS,
  reinstall,
  terminatingWith,
  watchLives,
  workflow,
} from '../support/deletion.js';
import { eventually } from '../support/eventually.js';
import { liveInstances, only, runningPods } from '../support/fleet.js';
import { useSandbox, type Kind } from '../support/sandbox.js';

// The default period, as the sandbox's own would resolve all these classes every five seconds.
const sandbox = useSandbox({ env: { AWS_REFRESH_INTERVAL: '1m' } });

const GRACE_SECONDS = 12;
/** More would measure the two cores, which also run the cluster and every kubectl. */
const WAYS_AT_ONCE = 3;
const GRACE = `--grace-period=${GRACE_SECONDS}`;
const TIMESTAMP = 'karpenter.sh/nodeclaim-termination-timestamp';
const ANNOTATED = { 'joiner.sh/deletion-grace-period': `${GRACE_SECONDS}s` };

type Claim = Awaited<ReturnType<typeof claimOf>>;

interface Way {
  /** What is deleted beforehand, with no deadline. */
  after?: Kind;
  /** What goes last, if not the claim or that. */
  ends?: Kind;
  graceSeconds?: number;
  act: (name: string, claim: Claim) => Promise<unknown>;
}

const remove = (...args: string[]) => sandbox.kubectl('delete', '--wait=false', ...args);
const stamp = (kind: Kind, name: string) => {
  const annotations = { [TIMESTAMP]: formatTimestamp(Date.now() + (GRACE_SECONDS + 1) * 1000) };
  return sandbox.patch(kind, name, { metadata: { annotations } });
};
const signal = (id: string) => workflow(sandbox, id).force({ gracePeriodSeconds: GRACE_SECONDS });

const WAYS: Record<string, Way> = {
  'kubectl-class': { ends: 'ec2nodeclasses', act: (name) => remove('ec2nodeclass', name, GRACE) },
  'kubectl-pool': { ends: 'nodepools', act: (name) => remove('nodepool', name, GRACE) },
  'kubectl-claim': { act: (_, claim) => remove('nodeclaim', claim.name, GRACE) },
  'kubectl-node': { act: (_, claim) => remove('node', claim.node, GRACE) },
  'kubectl-now': { after: 'ec2nodeclasses', graceSeconds: 1, act: (_, claim) => remove('node', claim.node, '--now') },
  'kubectl-force': { after: 'nodepools', graceSeconds: 0, act: (name) => remove('nodepool', name, '--force') },
  'annotated-class': { ends: 'ec2nodeclasses', act: (name) => remove('ec2nodeclass', name) },
  'annotated-pool': { ends: 'nodepools', act: (name) => remove('nodepool', name) },
  'stamped-claim': { after: 'ec2nodeclasses', act: (_, claim) => stamp('nodeclaims', claim.name) },
  'stamped-node': { after: 'ec2nodeclasses', act: (_, claim) => stamp('nodes', claim.node) },
  'signal-class': { after: 'ec2nodeclasses', act: (name) => signal(`nodeclass-deletion/${name}`) },
  'signal-pool': { after: 'nodepools', act: (name) => signal(`nodepool-deletion/${name}`) },
  'signal-serving': { act: (_, claim) => signal(`nodeclaim/${claim.name}`) },
  'joiner-delete': {
    after: 'ec2nodeclasses',
    act: async (name) => {
      const { exitCode, stderr } = await sandbox.joiner('delete', `ec2nodeclass/${name}`, GRACE);
      expect(stderr).toMatch(/PodDisruptionBudget default\/joiner-delete. Deadline/);
      expect(exitCode).toBe(0);
    },
  },
};

test('each way of setting a deadline ends a blocked deletion, not early and not late', async () => {
  const names = Object.keys(WAYS);
  await sandbox.apply(
    names.flatMap((name) =>
      guardedFamily(name, {
        nodeClass: name === 'annotated-class' ? ANNOTATED : undefined,
        pool: name === 'annotated-pool' ? ANNOTATED : undefined,
      }),
    ),
  );
  const watched = ['pods', 'nodeclaims', 'nodepools', 'ec2nodeclasses'] as const;
  const lives = new Map<Kind, Awaited<ReturnType<typeof watchLives>>>();
  for (const kind of watched) lives.set(kind, await watchLives(sandbox, kind));
  const lifeOf = (kind: Kind, name: string) => only(lives.get(kind)?.(name) ?? []);

  const families = [];
  for (const [name, way] of Object.entries(WAYS)) {
    const pod = only(await runningPods(sandbox, 1, name)).metadata.name;
    families.push({ name, way, pod, claim: await claimOf(sandbox, name) });
    if (way.after) await sandbox.remove(way.after, name);
  }
  await pLimit(WAYS_AT_ONCE).map(families, async ({ name, way, pod, claim }) => {
    if (way.after === 'nodepools' || way.after === 'ec2nodeclasses') {
      await terminatingWith(sandbox, way.after, name, `PodDisruptionBudget default/${name}. No deadline`);
    }
    expect(lifeOf('pods', pod).deletedAtMs).toBeUndefined();
    const askedAtMs = Date.now();
    const acting = way.act(name, claim);
    const deadlineMs = await eventually(() => {
      const shown = lifeOf('nodeclaims', claim.name).object.metadata.annotations?.[TIMESTAMP];
      expect({ name, shown }).toEqual({ name, shown: expect.any(String) });
      return Date.parse(shown ?? '');
    });
    const graceMs = (way.graceSeconds ?? GRACE_SECONDS) * 1000;
    // A deletionTimestamp holds whole seconds.
    expect(deadlineMs).toBeGreaterThan(askedAtMs + graceMs - 1000);
    expect(deadlineMs).toBeLessThanOrEqual(Date.now() + graceMs + 1000);

    await acting;
    const parent = way.ends ?? way.after;
    const goneAtMs = await eventually(() => {
      const last = parent ? lifeOf(parent, name) : lifeOf('nodeclaims', claim.name);
      if (last.goneAtMs === undefined) throw new Error(`${name} is not gone`);
      return last.goneAtMs;
    });
    const earlyMs = deadlineMs - POD_GRACE_SECONDS * 1000 - (lifeOf('pods', pod).deletedAtMs ?? 0);
    const lateMs = goneAtMs - deadlineMs - 10_000;
    expect({ name, earlyMs: Math.max(0, earlyMs), lateMs: Math.max(0, lateMs) }).toEqual({
      name,
      earlyMs: 0,
      lateMs: 0,
    });
    expect(await sandbox.get('nodes', claim.node)).toBeUndefined();
    expect((await liveInstances(sandbox)).map(({ tags }) => tags['karpenter.sh/nodeclaim'])).not.toContain(claim.name);
  });
});

test('a kill -9 changes neither outcome nor deadline, and a delete made meanwhile is carried out', async () => {
  await sandbox.reset();
  const names = ['by-class', 'by-pool', 'meanwhile', 'orphaned', 'rest'];
  await sandbox.apply(
    names.flatMap((name) => guardedFamily(name, { nodeClass: name === 'meanwhile' ? ANNOTATED : {} })),
  );
  const podNames = new Map<string, string>();
  for (const name of names) podNames.set(name, only(await runningPods(sandbox, 1, name)).metadata.name);
  const [pods, claims] = [await watchLives(sandbox, 'pods'), await watchLives(sandbox, 'nodeclaims')];
  const expectMet = (name: string, deadlineMs: number) => {
    expect(Date.parse(only(claims(new RegExp(`^${name}-`))).object.metadata.annotations?.[TIMESTAMP] ?? '')).toBe(
      deadlineMs,
    );
    expect(only(pods(podNames.get(name) ?? '')).deletedAtMs).toBeGreaterThanOrEqual(
      deadlineMs - POD_GRACE_SECONDS * 1000,
    );
  };

  await remove('ec2nodeclass/by-class', 'nodepool/by-pool', '--grace-period=20');
  const classDeadlineMs = deadlineIn(await terminatingWith(sandbox, 'ec2nodeclasses', 'by-class', 'Deadline'));
  const poolDeadlineMs = deadlineIn(await terminatingWith(sandbox, 'nodepools', 'by-pool', 'Deadline'));
  await sandbox.controller.kill('SIGKILL');
  await remove('ec2nodeclass', 'meanwhile', '--grace-period=600');
  await remove('nodepool', 'orphaned', '--cascade=orphan');
  await sandbox.startController();
  await gone(sandbox, 'ec2nodeclasses', 'by-class');
  await gone(sandbox, 'nodepools', 'by-pool');
  await gone(sandbox, 'ec2nodeclasses', 'meanwhile');
  await gone(sandbox, 'nodepools', 'orphaned');
  expectMet('by-class', classDeadlineMs);
  expectMet('by-pool', poolDeadlineMs);
  expect((await claimOf(sandbox, 'orphaned')).metadata.deletionTimestamp).toBeUndefined();
  expect(await liveInstances(sandbox)).toHaveLength(2);

  const following = sandbox.joiner('uninstall', '--yes', '--grace-period', '15');
  const deadlineMs = await eventually(async () =>
    deadlineIn((await sandbox.get('configmaps', 'joiner-uninstall', 'kube-system'))?.data?.progress ?? ''),
  );
  await sandbox.controller.kill('SIGKILL');
  await sandbox.temporal.workflow.getHandle('sandbox/uninstall').terminate('its history is lost too');
  await sandbox.startController();
  expect(await following).toMatchObject({ exitCode: 0 });
  expectMet('rest', deadlineMs);
  expectMet('orphaned', deadlineMs);
  expect(await namesOf(sandbox, 'customresourcedefinitions')).toEqual([]);
  expect([await liveInstances(sandbox), await classesInAws(sandbox), await namesOf(sandbox, 'nodes')]).toEqual([
    [],
    [],
    [],
  ]);
});

const [CLASSES = '', CLAIMS = '', POOLS = ''] = CRDS;

// Whichever CRD goes first ends the nodes, so these cover every order.
test.each([
  ['at once', [CRDS]],
  ['classes first', [[CLASSES], [POOLS], [CLAIMS]]],
  ['claims first', [[CLAIMS], [CLASSES], [POOLS]]],
  ['pools first', [[POOLS], [CLAIMS], [CLASSES]]],
])('deleting the CRDs %s with a grace period leaves nothing', async (_, batches) => {
  await reinstall(sandbox);
  await sandbox.apply(guardedFamily('web'));
  const { name } = only(await runningPods(sandbox, 1)).metadata;
  const pods = await watchLives(sandbox, 'pods');
  const askedAtMs = Date.now();
  for (const batch of batches) await sandbox.kubectl('delete', 'crd', ...batch, '--grace-period=10', '--timeout=90s');
  expect(only(pods(name)).deletedAtMs).toBeGreaterThanOrEqual(askedAtMs + (10 - POD_GRACE_SECONDS) * 1000);
  expect([await liveInstances(sandbox), await classesInAws(sandbox), await namesOf(sandbox, 'nodes')]).toEqual([
    [],
    [],
    [],
  ]);
  expect(sandbox.controller.running).toBe(true);
});
