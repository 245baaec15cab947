import { expect, test } from '@jest/globals';
import { readdirSync, readFileSync } from 'node:fs';
import { CRD_FOLDER, crdFiles } from '../../../infra/scripts/crd-files.js';

test('infra/crds is what `npm run crds` writes', () => {
  const committed = readdirSync(CRD_FOLDER).map((name) => [name, readFileSync(new URL(name, CRD_FOLDER), 'utf8')]);
  expect(Object.fromEntries(committed)).toEqual(crdFiles());
});
