import { describe } from '@jest/globals';
import { existsSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A path in the optional folder of upstream files and data sets beside the project. */
export const sharedPath = (path: string) => fileURLToPath(new URL(`../../../shared/${path}`, import.meta.url));

export const hasShared = existsSync(sharedPath('data'));

/** Tests that need ../shared. They must read it inside a test or a hook, since the body runs without it too. */
export function describeWithShared(name: string, body: () => void) {
  if (hasShared) describe(name, body);
  else describe.skip(`${name} (skipped: ../shared is absent)`, body);
}
