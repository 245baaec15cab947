import { writeFileSync } from 'node:fs';
import { CRD_FOLDERS, crdFiles } from './crd-files.js';

for (const [name, text] of Object.entries(crdFiles())) {
  for (const folder of CRD_FOLDERS) writeFileSync(new URL(name, folder), text);
}
