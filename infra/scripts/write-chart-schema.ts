import { writeFileSync } from 'node:fs';
import { CHART_SCHEMA_FILE, chartSchema } from './chart-schema.js';

writeFileSync(CHART_SCHEMA_FILE, chartSchema());
