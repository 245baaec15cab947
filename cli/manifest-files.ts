// Reads what `kubectl apply -f` reads.
import { readdir, readFile, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { getSystemErrorMap } from 'node:util';
import { UsageError } from './failure.js';
import type { ParsedDocument } from './yaml-documents.js';

export interface Manifest {
  /** For messages: the file, and for YAML the line on which the document starts. */
  source: string;
  object: Record<string, unknown>;
}

const STDIN = '-';

/** The objects in these files, folders or `-` (standard input), in order, with every List unpacked. */
export async function readManifests(paths: string[]): Promise<Manifest[]> {
  const manifests: Manifest[][] = [];
  for (const path of paths) {
    for (const file of await filesAt(path)) {
      const name = file === STDIN ? 'standard input' : file;
      const bytes = await (file === STDIN ? buffer(process.stdin) : readFile(file)).catch(unreadable(name));
      const documents = await documentsIn(decode(bytes, name), name);
      manifests.push(documents.flatMap(({ value, source }) => objectsIn(value, source)));
    }
  }
  return manifests.flat();
}

function unreadable(path: string): (error: NodeJS.ErrnoException) => never {
  return ({ errno = 0, message }) => {
    throw new UsageError(`cannot read ${path}: ${getSystemErrorMap().get(errno)?.[1] ?? message}`);
  };
}

async function filesAt(path: string): Promise<string[]> {
  if (path === STDIN || !(await stat(path).catch(unreadable(path))).isDirectory()) return [path];
  const entries = await readdir(path, { withFileTypes: true }).catch(unreadable(path));
  const files = entries.filter((entry) => !entry.isDirectory() && /^[^.].*\.(ya?ml|json)$/i.test(entry.name));
  if (files.length === 0) throw new UsageError(`${path} holds no .yaml, .yml or .json file`);
  return files.map(({ name }) => join(path, name)).sort();
}

/** Windows PowerShell writes UTF-16. Without a byte order mark, the zero byte of the first character shows it. */
function encodingOf([first, second]: Buffer): string {
  if ((first === 0xff && second === 0xfe) || second === 0) return 'utf-16le';
  return (first === 0xfe && second === 0xff) || first === 0 ? 'utf-16be' : 'utf-8';
}

function decode(bytes: Buffer, name: string): string {
  const encoding = encodingOf(bytes);
  try {
    // Files joined with `cat` keep a byte order mark each.
    return new TextDecoder(encoding, { fatal: true })
      .decode(bytes)
      .replace(/\r\n?/g, '\n')
      .replaceAll('\n\uFEFF', '\n');
  } catch {
    const line = new TextDecoder(encoding).decode(bytes).split('\uFFFD', 1).join('').split('\n').length;
    throw new UsageError(`${name}:${line}: this is not ${encoding.toUpperCase()} text; save the file as UTF-8`);
  }
}

async function documentsIn(text: string, name: string): Promise<ParsedDocument[]> {
  // JSON is YAML too, but the YAML parser is far slower. It gets the rest, and names any fault.
  const values = parseJson([text]) ?? parseJson(text.split(/(?<=\})\s*\n(?=\{)/));
  if (values) return values.map((value) => ({ source: name, value }));
  const { yamlDocuments } = await import('./yaml-documents.js');
  return yamlDocuments(text, name);
}

function parseJson(texts: string[]): unknown[] | undefined {
  try {
    return texts.map((text): unknown => JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** `implied` is what a typed list, such as a PodList, says of items that do not say it themselves. */
function objectsIn(value: unknown, source: string, implied?: { apiVersion: unknown; kind: string }): Manifest[] {
  if (value === null || value === undefined) return [];
  if (Array.isArray(value)) return value.flatMap((item) => objectsIn(item, source, implied));
  if (typeof value !== 'object') {
    throw new UsageError(`${source}: expected a Kubernetes object, but found ${JSON.stringify(value).slice(0, 60)}`);
  }
  const object: Record<string, unknown> = { ...implied, ...value };
  const { apiVersion, kind, items } = object;
  if (typeof kind !== 'string' || kind === '') throw new UsageError(`${source}: an object has no kind`);
  if (kind === 'List') return objectsIn(items, source);
  if (typeof apiVersion !== 'string') throw new UsageError(`${source}: a ${kind} has no apiVersion`);
  if (kind.endsWith('List') && 'items' in object)
    return objectsIn(items, source, { apiVersion, kind: kind.slice(0, -4) });
  return [{ source, object }];
}
