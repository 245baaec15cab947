import { writeFile } from 'node:fs/promises';
import { cloudFormationTemplate, IAM_FOLDER } from './cloudformation.js';

await writeFile(new URL('cloudformation.yaml', IAM_FOLDER), cloudFormationTemplate());
