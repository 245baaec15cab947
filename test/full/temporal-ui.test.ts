import { expect, test } from '@jest/globals';
import { chromium, type Browser, type Page } from 'playwright-core';
import { eventually } from '../support/eventually.js';
import { emptyFleet, only, runningPods, settledClaims } from '../support/fleet.js';
import { deployment, nodeClass, nodePool, pdb } from '../support/manifests.js';
import { foundBy, scrape, valueOf } from '../support/observation.js';
import { findProgram } from '../support/programs.js';
import { Sandbox } from '../support/sandbox.js';

const executablePath = findProgram('chromium', 'chromium-browser');

const QUIET = ['gpu', 'quic', 'background-networking', 'component-update', 'sync'].map((what) => `--disable-${what}`);

function launchBrowser() {
  const args = [...QUIET, '--no-first-run', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'];
  return chromium.launch({ executablePath, args });
}

async function loopbackPage(browser: Browser) {
  const page = await browser.newPage({ viewport: { width: 1200, height: 1000 }, serviceWorkers: 'block' });
  page.setDefaultTimeout(60_000);
  await page.route(
    ({ hostname }) => hostname !== '127.0.0.1',
    (route) => route.abort(),
  );
  return page;
}

/** Leaves a node of the pool `shop` draining, with a pod that its PodDisruptionBudget holds. */
async function blockedNode(sandbox: Sandbox) {
  await sandbox.apply(nodeClass(), nodePool({ name: 'shop' }), deployment(), pdb({ name: 'keep-web' }));
  await runningPods(sandbox, 1);
  const { name } = only(await settledClaims(sandbox)).metadata;
  // So that no node is launched in its place.
  await sandbox.patch('nodepools', 'shop', { spec: { limits: { cpu: '0' } } });
  await sandbox.remove('nodeclaims', name);
  await eventually(async () =>
    expect(
      valueOf(await scrape(sandbox.controller), 'joiner_drain_blocked_seconds', { nodeclaim: name }),
    ).toBeDefined(),
  );
  await foundBy(sandbox, { Phase: 'Draining' }, `sandbox/nodeclaim/${name}`);
  return name;
}

async function forceInUi(page: Page, ui: string, name: string) {
  const query = encodeURIComponent('NodePool="shop" AND Phase="Draining"');
  await page.goto(`${ui}/namespaces/default/workflows?query=${query}`);
  await page.getByRole('link', { name: `sandbox/nodeclaim/${name}` }).click();
  await page
    .getByRole('tab', { name: 'User Metadata' })
    .or(page.getByRole('link', { name: 'User Metadata' }))
    .click();
  await page.waitForURL(/user-metadata/);
  // The UI shows Markdown in frames.
  const blocker = 'is held by PodDisruptionBudget default/keep-web';
  for (const text of [`The life of NodeClaim ${name}`, blocker, `joiner delete nodeclaim/${name} --grace-period 0`]) {
    await eventually(async () => {
      expect(await Promise.all(page.frames().map((frame) => frame.getByText(text).isVisible()))).toContain(true);
    });
  }
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  await page.getByRole('button', { name: 'More Actions' }).click();
  await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
  const dialog = page.getByRole('dialog');
  await dialog.locator('button', { has: page.getByTestId('signal-select') }).click();
  await dialog.getByText('forceTerminate', { exact: true }).click();
  await dialog.getByRole('button', { name: 'Submit' }).click();
}

const title = "an operator finds a blocked node in Temporal's UI, reads what blocks it, and forces it";

if (!executablePath) test.skip(`${title} (skipped: there is no chromium on PATH)`, () => {});
else
  test(
    title,
    async () => {
      const sandbox = new Sandbox();
      const browser = await launchBrowser();
      try {
        await sandbox.up();
        const name = await blockedNode(sandbox);
        await forceInUi(await loopbackPage(browser), sandbox.env.TEMPORAL_UI_URL ?? '', name);
        await emptyFleet(sandbox);
        await foundBy(sandbox, { NodePool: 'shop', Phase: 'Finished', Cause: 'Deleted' }, `sandbox/nodeclaim/${name}`);
        const metrics = await scrape(sandbox.controller);
        expect(valueOf(metrics, 'joiner_drain_blocked_seconds')).toBeUndefined();
        expect(valueOf(metrics, 'karpenter_nodes_terminated_total', { nodepool: 'shop' })).toBe(1);
        expect(valueOf(metrics, 'karpenter_nodeclaims_terminated_total', { nodepool: 'shop' })).toBe(1);
      } finally {
        await browser.close();
        await sandbox.destroy();
      }
    },
    900_000,
  );
