import { writeFileSync } from 'node:fs';
import { DOCS_FOLDER, referencePages } from './reference-tables.js';

for (const [name, text] of Object.entries(referencePages())) writeFileSync(new URL(name, DOCS_FOLDER), text);
