// Runs every *.bench.ts here, or those named as arguments. Each is a script that prints its figures, and exits
// with 1 if one misses its target. Each gets a process of its own, so that none warms up or weighs on another.
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { basename, join } from 'node:path';

const SUFFIX = '.bench.ts';
const all = readdirSync(import.meta.dirname).flatMap((file) => (file.endsWith(SUFFIX) ? [basename(file, SUFFIX)] : []));
const named = process.argv.slice(2).map((name) => basename(name, SUFFIX));

const unknown = named.find((name) => !all.includes(name));
if (unknown !== undefined) {
  console.error(`there is no benchmark ${unknown}; there are: ${all.join(', ')}`);
  process.exit(2);
}

for (const name of named.length > 0 ? named : all) {
  console.log(`\n${name}`);
  const script = join(import.meta.dirname, name + SUFFIX);
  const { status } = spawnSync(process.execPath, [...process.execArgv, script], { stdio: 'inherit' });
  if (status !== 0) process.exitCode = 1;
}
