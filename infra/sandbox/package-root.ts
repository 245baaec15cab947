import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

function nearestPackage(directory: string): string {
  if (existsSync(join(directory, 'package.json'))) return directory;
  if (dirname(directory) === directory) throw new Error(`no package.json above ${import.meta.url}`);
  return nearestPackage(dirname(directory));
}

/** The folder of Joiner's package.json. Data files are found from here, because the build copies none into dist/. */
export const packageRoot: string = nearestPackage(dirname(fileURLToPath(import.meta.url)));
