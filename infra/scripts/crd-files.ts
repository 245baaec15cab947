import { stringify } from 'yaml';
import { customResourceDefinitions } from '../../core/api/crd.js';

/** A chart cannot read a file outside its folder, so the CRD chart has its own. */
export const CRD_FOLDERS = ['../crds/', '../chart-crds/templates/'].map((path) => new URL(path, import.meta.url));

/** What each of those folders should hold, by file name. */
export function crdFiles(): Record<string, string> {
  return Object.fromEntries(
    customResourceDefinitions().map((crd) => [
      `${crd.metadata.name}.yaml`,
      '# Generated from core/api by `npm run crds`. Do not edit.\n' +
        stringify(crd, { aliasDuplicateObjects: false, lineWidth: 0, version: '1.1' }),
    ]),
  );
}
