import type { ObjectRef } from '../core/api/metadata.js';
import { activities } from './activities.js';
import { runProcess } from './process.js';

const { uninstallNodes, uninstallNodeClasses, uninstallLeftovers, uninstallCrds } = activities;
const { finishUninstall, forceUninstall } = activities;

/** Launches have stopped before this starts: no pool launches while the uninstall's record exists. */
export async function uninstall(record: ObjectRef): Promise<void> {
  await runProcess(
    record,
    (signal) => forceUninstall(record, signal),
    async (process) => {
      await process.step('EndingNodeClaims', () => uninstallNodes(record));
      await process.step('DeletingNodeClasses', () => uninstallNodeClasses(record));
      await process.step('RemovingAwsResources', () => uninstallLeftovers(record));
      await process.step('DeletingCrds', () => uninstallCrds(record));
      await process.step('Releasing', () => finishUninstall(record));
    },
  );
}
