// Lets `npm start` and `npm test` work straight after a clone.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';

const installed = existsSync('node_modules/.package-lock.json');
if (!installed) console.error('Installing npm packages…');
// `npm ci` builds too, through the prepare script.
const { status } = spawnSync('npm', installed ? ['run', '--silent', 'build'] : ['ci'], { stdio: 'inherit' });
process.exitCode = status ?? 1;
