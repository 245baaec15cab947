import { afterAll, expect, test } from '@jest/globals';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { UsageError } from '../../../cli/failure.js';
import { readManifests } from '../../../cli/manifest-files.js';
import { formatYamlDocuments } from '../../../cli/yaml-documents.js';

const folder = mkdtempSync(join(tmpdir(), 'joiner-manifests-'));
afterAll(() => rmSync(folder, { recursive: true }));

const file = join(folder, 'in.yaml');
async function read(content: string | Buffer) {
  writeFileSync(file, content);
  return (await readManifests([file])).map(({ object }) => object);
}

const pod = (name: string) => ({ apiVersion: 'v1', kind: 'Pod', metadata: { name } });
const PODS = [pod('é'), pod('b')];
const YAML = 'apiVersion: v1\nkind: Pod\nmetadata:\n  name: é\n---\napiVersion: v1\nkind: Pod\nmetadata: {name: b}\n';
const list = (items: unknown, kind = 'List') => ({ apiVersion: 'v1', kind, items });

test.each<[string, string | Buffer]>([
  ['several documents', YAML],
  ['empty documents', `---\n# nothing\n---\n${YAML}---\n`],
  ['CRLF', YAML.replaceAll('\n', '\r\n')],
  ['byte order marks', `\uFEFF${YAML.replace('---', '\uFEFF---')}`],
  ['UTF-16LE', Buffer.from(`\uFEFF${YAML}`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\uFEFF${YAML}`, 'utf16le').swap16()],
  ['UTF-16 without a mark', Buffer.from(YAML, 'utf16le')],
  ['nested Lists', JSON.stringify(list([list([PODS[0]]), list(null), PODS[1]]))],
  ['a typed list', JSON.stringify(list([{ metadata: { name: 'é' } }, { metadata: { name: 'b' } }], 'PodList'))],
  ['a JSON array', JSON.stringify(PODS)],
  ['a JSON stream', PODS.map((each) => JSON.stringify(each, null, 2)).join('\n')],
  [
    'anchors and merge keys',
    'kind: List\nitems:\n- &a {apiVersion: v1, kind: Pod, metadata: {name: é}}\n- <<: *a\n  metadata: {name: b}',
  ],
])('reads %s', async (_, content) => {
  expect(await read(content)).toEqual(PODS);
});

test('reads scalars as kubectl does, and writes them so that they come back', async () => {
  const [object] = await read(
    'apiVersion: v1\nkind: X\non: [yes, Off, "no", 0644, 1_000, 12:30, 2026-01-01, e1, "010"]',
  );
  expect(object?.on).toEqual([true, false, 'no', 420, 1000, '12:30', '2026-01-01', 'e1', '010']);
  expect(await read(formatYamlDocuments([object, object]))).toEqual([object, object]);
});

test("reads a folder's manifests by name, and says where each starts", async () => {
  const inner = join(folder, 'inner');
  mkdirSync(inner);
  await expect(readManifests([inner])).rejects.toThrow('holds no .yaml');
  writeFileSync(join(inner, 'b.yml'), YAML);
  writeFileSync(join(inner, 'a.json'), JSON.stringify(pod('a')));
  writeFileSync(join(inner, 'README.md'), 'words');
  const sources = (await readManifests([inner])).map(({ source }) => source.slice(inner.length + 1));
  expect(sources).toEqual(['a.json', 'b.yml:1', 'b.yml:6']);
});

test.each<[string | Buffer, string]>([
  [`${YAML}kind: Pod`, ':9: Map keys must be unique'],
  ['{\n"kind": "Pod"\n"a": 1}', ':3: '],
  ['kind: Pod\nname: {{ .Values.name }}', ':2: a key must be plain text'],
  [`${YAML}---\nwords`, ':10: expected a Kubernetes object, but found "words"'],
  ['apiVersion: v1', ':1: an object has no kind'],
  ['kind: Pod', ':1: a Pod has no apiVersion'],
  ['a: *gone', ':1: Unresolved alias'],
  ['a: &a {b: *a}', ':1: '],
  [Buffer.from(YAML, 'latin1'), ':4: this is not UTF-8 text'],
])('refuses %j with its file and line', async (content, cause) => {
  const reading = read(content);
  await expect(reading).rejects.toThrow(UsageError);
  await expect(reading).rejects.toThrow(file + cause);
});

test('names a file that is missing', async () => {
  await expect(readManifests(['gone.yaml'])).rejects.toThrow('cannot read gone.yaml: no such file or directory');
});
