import { LineCounter, parseAllDocuments, stringify, type ScalarTag } from 'yaml';
import { UsageError } from './failure.js';

export interface ParsedDocument {
  source: string;
  value: unknown;
}

/** Room for any manifest written by hand, and none for aliases that multiply without end. */
const MAX_ALIASES = 100_000;

const scalar = (type: string, test: RegExp, resolve: (text: string) => unknown): ScalarTag => ({
  tag: `tag:yaml.org,2002:${type}`,
  default: true,
  test,
  resolve,
});

/** What kubectl keeps of YAML 1.1. The library's own 1.1 mode would also turn timestamps and `12:30` into other types. */
const KUBECTL_SCALARS = [
  scalar('bool', /^(y|Y|yes|Yes|YES|on|On|ON)$/, () => true),
  scalar('bool', /^(n|N|no|No|NO|off|Off|OFF)$/, () => false),
  scalar('int', /^[-+]?0[0-7]+$/, (text) => Number.parseInt(text, 8)),
  scalar('int', /^[-+]?[1-9][0-9]*(_[0-9]+)+$/, (text) => Number(text.replaceAll('_', ''))),
];

export function yamlDocuments(text: string, file: string): ParsedDocument[] {
  const lineCounter = new LineCounter();
  const at = (offset: number): string => `${file}:${lineCounter.linePos(offset).line}`;
  const documents = parseAllDocuments(text, {
    lineCounter,
    merge: true,
    stringKeys: true,
    prettyErrors: false,
    customTags: (tags) => [...KUBECTL_SCALARS, ...tags],
  });
  return documents.map((document) => {
    const [error] = document.errors;
    if (error) {
      const cause = error.code === 'NON_STRING_KEY' ? 'a key must be plain text; is this a template?' : error.message;
      throw new UsageError(`${at(error.pos[0])}: ${cause}`);
    }
    const source = at(document.contents?.range[0] ?? 0);
    try {
      // Through JSON, as kubectl goes: no two objects share a part afterwards, and an anchor inside itself is refused.
      const json = JSON.stringify(document.toJS({ maxAliasCount: MAX_ALIASES }));
      return { source, value: JSON.parse(json) as unknown };
    } catch (cause) {
      throw new UsageError(`${source}: ${(cause as Error).message.split('\n', 1).join('')}`);
    }
  });
}

/** Quotes whatever kubectl would take for another type, such as "on". */
export function formatYamlDocuments(objects: unknown[]): string {
  return objects
    .map((object) => stringify(object, { compat: 'yaml-1.1', aliasDuplicateObjects: false, lineWidth: 0 }))
    .join('---\n');
}
