import { describe, expect, test } from '@jest/globals';
import { execa } from 'execa';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { alertQueries, dashboardQueries, monitoringFile } from '../support/monitoring.js';
import { findProgram } from '../support/programs.js';

// conda-forge's `prometheus` comes without promtool. Debian's has it.
const isInstalled = findProgram('promtool') !== undefined;
const promtool = async (...args: string[]) => (await execa('promtool', args)).stdout;

(isInstalled ? describe : describe.skip)(
  `monitoring${isInstalled ? '' : ' (skipped: there is no promtool on PATH)'}`,
  () => {
    test('promtool accepts the alert rules', async () => {
      expect(await promtool('check', 'rules', monitoringFile('alerts.yaml'))).toContain(`${alertQueries.length} rules`);
    });

    test('alerts fire when they should, and not before', async () => {
      const cases = fileURLToPath(new URL('../fixtures/monitoring/alert-cases.yaml', import.meta.url));
      expect(await promtool('test', 'rules', cases)).toContain('SUCCESS');
    });

    test("promtool accepts the dashboard's queries", async () => {
      const rules = dashboardQueries.map((query, index) => ({
        record: `panel:query${index}`,
        expr: query.replaceAll('$__rate_interval', '5m'),
      }));
      const folder = await mkdtemp(join(tmpdir(), 'joiner-dashboard-'));
      try {
        await writeFile(join(folder, 'rules.yaml'), JSON.stringify({ groups: [{ name: 'dashboard', rules }] }));
        expect(await promtool('check', 'rules', join(folder, 'rules.yaml'))).toContain(`${rules.length} rules`);
      } finally {
        await rm(folder, { recursive: true });
      }
    });
  },
);
