// Builds that differ from this one, made by editing the compiled code.
import { cpSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startProcess } from '../../infra/sandbox/lifecycle.js';
import { packageRoot } from '../../infra/sandbox/package-root.js';
import { partsOf } from '../../infra/sandbox/parts.js';
import { endProcess } from '../../infra/sandbox/processes.js';
import type { Sandbox } from './sandbox.js';

export const BUNDLE = 'workflows.bundle.js';
const STOP_TIMEOUT_MS = 60_000;

/** In the replacement, `$&` is what was found. */
export type Edit = [found: string, replacement: string];

/** A file of dist/. Throws if an edit finds nothing to change. */
export function edited(file: string, edits: Edit[]): string {
  return edits.reduce(
    (code, [found, replacement]) => {
      if (!code.includes(found)) throw new Error(`dist/${file} no longer has: ${found}`);
      return code.replace(found, replacement);
    },
    readFileSync(join(packageRoot, 'dist', file), 'utf8'),
  );
}

/** Runs `joiner run` from a copy of dist/ with these edits to its files. */
export async function startRelease(
  sandbox: Sandbox,
  release: string,
  edits: Record<string, Edit[]>,
  flags: string[] = [],
) {
  const { folder } = sandbox;
  const [root, name] = [folder.path(release), `worker-${release}`];
  mkdirSync(root);
  for (const part of ['dist', 'package.json']) cpSync(join(packageRoot, part), join(root, part), { recursive: true });
  for (const part of ['node_modules', 'infra']) symlinkSync(join(packageRoot, part), join(root, part));
  for (const [file, own] of Object.entries(edits)) writeFileSync(join(root, 'dist', file), edited(file, own));

  const { worker } = partsOf(folder, folder.readSettings());
  const args = [join(root, 'dist/cli/main.js'), 'run', ...flags];
  await startProcess(folder, name, { ...worker, args, env: { ...worker.env, ...sandbox.env } });
  const { pidFile, logFile } = folder.filesOf(name);
  return { stop: () => endProcess(pidFile, STOP_TIMEOUT_MS), logs: () => readFileSync(logFile, 'utf8') };
}
