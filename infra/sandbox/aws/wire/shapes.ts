// Reads the schemas that the AWS SDK's clients export, such as `CreateFleet$`. They hold each member's name on the
// wire, which for EC2 follows no rule. Their layout is that of StaticSchema in @smithy/types.

export interface Member {
  name: string;
  xmlName?: string;
  ec2QueryName?: string;
  shape: () => Shape;
}

export type Shape =
  | { kind: 'string' | 'number' | 'boolean' | 'timestamp' }
  | { kind: 'list'; item: Member }
  | { kind: 'structure'; members: Member[] };

const SIMPLE = 0;
const LIST = 1;
const STRUCTURE = 3;
const LIST_OF_SIMPLE = 64;
const SCALARS = ['string', 'number', 'boolean', undefined, 'timestamp', 'timestamp', 'timestamp', 'timestamp'] as const;

const shapes = new Map<unknown, Shape>();

function memberOf(name: string, reference: unknown): Member {
  const hasTraits = Array.isArray(reference) && reference.length === 2;
  const [target, traits] = hasTraits ? (reference as unknown[]) : [reference];
  const { xmlName, ec2QueryName } = (traits ?? {}) as Partial<Member>;
  return { name, xmlName, ec2QueryName, shape: () => shapeOf(target) };
}

function readShape(reference: unknown): Shape {
  if (typeof reference === 'function') return shapeOf((reference as () => unknown)());
  if (reference === 'unit') return { kind: 'structure', members: [] };
  if (typeof reference === 'number') {
    if (reference & LIST_OF_SIMPLE) return { kind: 'list', item: memberOf('member', reference - LIST_OF_SIMPLE) };
    return { kind: SCALARS[reference] ?? 'string' };
  }
  const [id, , name, , first, second] = reference as unknown[];
  if (id === SIMPLE) return shapeOf(first);
  if (id === LIST) return { kind: 'list', item: memberOf('member', first) };
  if (id !== STRUCTURE) throw new Error(`cannot read the SDK's schema of ${String(name)}`);
  const members = (first as string[]).map((member, index) => memberOf(member, (second as unknown[])[index]));
  return { kind: 'structure', members };
}

function shapeOf(reference: unknown): Shape {
  const shape = shapes.get(reference) ?? readShape(reference);
  shapes.set(reference, shape);
  return shape;
}

export function operationShapes(sdk: object, action: string): { input: Shape; output: Shape } {
  const operation = (sdk as Record<string, unknown[] | undefined>)[`${action}$`];
  if (!operation) throw new Error(`the installed AWS SDK exports no schema for ${action}`);
  return { input: shapeOf(operation[4]), output: shapeOf(operation[5]) };
}
