import { stringify } from 'yaml';
import { customResourceDefinitions } from '../../core/api/crd.js';

export const CRD_FOLDER = new URL('../crds/', import.meta.url);

/** What infra/crds should hold, by file name. */
export function crdFiles(): Record<string, string> {
  return Object.fromEntries(
    customResourceDefinitions().map((crd) => [
      `${crd.metadata.name}.yaml`,
      '# Generated from core/api by `npm run crds`. Do not edit.\n' +
        stringify(crd, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' }),
    ]),
  );
}
