/** Where a value goes: `spec.budgets.0.nodes`. A number stands for a place in a list. */
export type Path = string;

export interface CrdCase {
  title: string;
  verdict: 'accepted' | 'refused';
  object: Manifest;
  /** For an update: the object as it is stored beforehand. */
  before?: Manifest;
  subresource?: 'status';
}

export interface Manifest {
  apiVersion: string;
  kind: string;
  metadata: { name: string; resourceVersion?: string };
  spec?: unknown;
  status?: unknown;
}

/** Values for one field. `undefined` leaves the field out. */
export interface Values {
  accepts?: unknown[];
  refuses?: unknown[];
}

export const times = <Item>(count: number, item: (index: number) => Item) =>
  Array.from({ length: count }, (_, i) => item(i));
export const mapOf = (count: number) => Object.fromEntries(times(count, (index) => [`k${index}`, 'v']));
export const under = (prefix: Path, fields: Record<Path, Values>) =>
  Object.fromEntries(Object.entries(fields).map(([path, values]) => [`${prefix}.${path}`, values]));

export const between = (min: number, max: number): Values => ({
  accepts: [min, max],
  refuses: [min - 1, max + 1, 0.5],
});
export const COUNTS: Values = { accepts: [0, 2 ** 31 - 1], refuses: [-1, 0.5] };
export const oneOf = (...accepts: string[]): Values => ({ accepts, refuses: ['other', ''] });
export const required = ({ accepts, refuses = [] }: Values = {}): Values => ({
  accepts,
  refuses: [...refuses, undefined],
});

export const TIME = '2026-01-02T03:04:05Z';
export const TIMES: Values = { accepts: [TIME], refuses: ['yesterday'] };
export const QUANTITIES: Values = {
  accepts: [0, 1000, 2 ** 60, '1', '-1', '+.5', '1.', '500m', '4Gi', '1k', '1e3', '1E-1.5'],
  refuses: [0.5, true, '', '1K', '1gi', '4GB', '1 Gi', '.', '1e'],
};

function withValue(parent: unknown, [step, ...rest]: string[], value: unknown): unknown {
  if (step === undefined) return value;
  const copy = structuredClone(parent ?? (/^\d+$/.test(step) ? [] : {})) as Record<string, unknown>;
  copy[step] = withValue(copy[step], rest, value);
  return copy;
}

/** One case for each value: `base`, which is valid, with that one field changed. */
export function vary(base: Manifest, fields: Record<Path, Values>, how: Pick<CrdCase, 'before' | 'subresource'> = {}) {
  return Object.entries(fields).flatMap(([path, { accepts = [], refuses = [] }]) => {
    const caseOf = (verdict: CrdCase['verdict'], value: unknown): CrdCase => ({
      title: `${base.kind} ${how.before ? 'updated to' : 'with'} ${path} = ${JSON.stringify(value)?.slice(0, 150)}`,
      verdict,
      object: withValue(base, path.split('.'), value) as Manifest,
      ...how,
    });
    return [...accepts.map((value) => caseOf('accepted', value)), ...refuses.map((value) => caseOf('refused', value))];
  });
}

export const varyByUpdate = (base: Manifest, fields: Record<Path, Values>) => vary(base, fields, { before: base });

export const CONDITION = { type: 'Ready', status: 'True', reason: 'Ready', message: '', lastTransitionTime: TIME };

/** The fields of a condition on which the three kinds agree are filled in. */
export function varyStatus(base: Manifest, status: object, fields: Record<Path, Values>) {
  const condition = under('conditions.0', {
    type: required({ accepts: ['example.com/A', 'a'.repeat(316)], refuses: ['a b', 'a'.repeat(317)] }),
    status: required(oneOf('True', 'False', 'Unknown')),
    reason: { accepts: ['A_b,c:d', 'a'.repeat(1024)], refuses: ['1a', 'a:', 'a-b', 'a'.repeat(1025)] },
    message: { accepts: ['a'.repeat(32768)], refuses: ['a'.repeat(32769)] },
    lastTransitionTime: required(TIMES),
    observedGeneration: { accepts: [0], refuses: [-1] },
  });
  const object = { ...base, status: { conditions: [CONDITION], ...status } };
  return [condition, fields].flatMap((each) =>
    vary(object, under('status', each), { before: base, subresource: 'status' }),
  );
}
