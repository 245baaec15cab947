import { writeFileSync } from 'node:fs';
import { CRD_FOLDER, crdFiles } from './crd-files.js';

for (const [name, text] of Object.entries(crdFiles())) writeFileSync(new URL(name, CRD_FOLDER), text);
