import { isTimeZone } from '../disruption/budget-schedule.js';
import { RESUMED_AT } from '../disruption/pause.js';
import { parseHourlyCost } from '../scheduling/limits.js';
import { parseDuration } from './duration.js';
import { EXTENSIONS, RECORDS } from './names.js';
import type { EC2NodeClass } from './nodeclass.js';
import type { NodePool } from './nodepool.js';

const PREFIX = 'joiner.sh/';

interface Extension {
  on: readonly (NodePool | EC2NodeClass)['kind'][];
  expected: string;
  accepts: (value: string) => boolean;
}

const duration = { expected: 'a duration such as 5m', accepts: (value: string) => parseDuration(value) !== undefined };
const oneOf = (...values: string[]): Omit<Extension, 'on'> => ({
  expected: values.join(' or '),
  accepts: (value) => values.includes(value),
});

const RULES: Record<keyof typeof EXTENSIONS, Extension> = {
  deletionGracePeriod: { on: ['NodePool', 'EC2NodeClass'], ...duration },
  onDelete: { on: ['EC2NodeClass'], ...oneOf('Delete', 'Wait') },
  amiMinAge: { on: ['EC2NodeClass'], ...duration },
  budgetTimeZone: { on: ['NodePool'], expected: 'a time zone such as Europe/Paris', accepts: isTimeZone },
  expiry: { on: ['NodePool'], ...oneOf('Graceful', 'Forceful') },
  surge: { on: ['NodePool'], ...oneOf('true', 'false') },
  hourlyCostLimit: {
    on: ['NodePool'],
    expected: 'a number of dollars',
    accepts: (value) => parseHourlyCost(value) !== undefined,
  },
};

const RULE_BY_KEY = new Map<string, Extension>(
  Object.entries(EXTENSIONS).map(([name, key]) => [key, RULES[name as keyof typeof EXTENSIONS]]),
);

/** What Joiner itself writes on pools and classes. */
const OWN_RECORDS = new Set<string>([...Object.values(RECORDS), RESUMED_AT]);

/** One sentence for each `joiner.sh/` annotation that does not do what its writer will expect. */
export function annotationProblems(object: NodePool | EC2NodeClass): string[] {
  const ownIn = (annotations: Record<string, string> = {}): [string, string][] =>
    Object.entries(annotations).filter(([key]) => key.startsWith(PREFIX));
  const inTemplate = object.kind === 'NodePool' ? ownIn(object.spec.template.metadata?.annotations) : [];
  return [
    ...ownIn(object.metadata.annotations).flatMap(([key, value]) => problemOf(object.kind, key, value) ?? []),
    ...inTemplate.map(([key]) => `${key} has no effect in spec.template; Joiner reads the pool's own annotations`),
  ];
}

function problemOf(kind: Extension['on'][number], key: string, value: string): string | undefined {
  if (OWN_RECORDS.has(key)) return undefined;
  const rule = RULE_BY_KEY.get(key);
  if (!rule) {
    const known = [...RULE_BY_KEY].filter(([, { on }]) => on.includes(kind)).map(([name]) => name);
    return `${key} is not known; ${kind} takes ${known.join(', ')}`;
  }
  if (!rule.on.includes(kind)) return `${key} has no effect on ${kind}; it belongs on ${rule.on.join(' or ')}`;
  return rule.accepts(value) ? undefined : `${key} is ${JSON.stringify(value.slice(0, 60))}; expected ${rule.expected}`;
}
