// The Query protocols of EC2 and IAM: a form comes in, and XML goes out.
import { AwsError, invalidValue } from '../aws-error.js';
import type { Member, Shape } from './shapes.js';

export type Dialect = 'ec2' | 'iam';

/** A form's dotted names as a tree: `Filter.1.Name` is three levels deep. */
interface Field {
  path: string;
  value?: string;
  children: Map<string, Field>;
}

function fieldTree(form: URLSearchParams): Field {
  const root: Field = { path: '', children: new Map() };
  for (const [name, value] of form) {
    if (name === 'Action' || name === 'Version') continue;
    let field = root;
    for (const part of name.split('.')) {
      const child = field.children.get(part) ?? {
        path: field.path ? `${field.path}.${part}` : part,
        children: new Map(),
      };
      field.children.set(part, child);
      field = child;
    }
    field.value = value;
  }
  return root;
}

function formName({ name, xmlName = name, ec2QueryName }: Member, dialect: Dialect): string {
  return dialect === 'iam' ? xmlName : (ec2QueryName ?? xmlName.charAt(0).toUpperCase() + xmlName.slice(1));
}

function decode(shape: Shape, field: Field, dialect: Dialect): unknown {
  const { path, value = '', children } = field;
  switch (shape.kind) {
    case 'string':
      return value;
    case 'boolean':
      if (value !== 'true' && value !== 'false') throw invalidValue(path, value, 'It must be true or false.');
      return value === 'true';
    case 'number':
      if (value === '' || !Number.isFinite(Number(value))) throw invalidValue(path, value, 'It must be a number.');
      return Number(value);
    case 'timestamp':
      if (Number.isNaN(Date.parse(value))) throw invalidValue(path, value, 'It must be a time.');
      return new Date(value);
    case 'list':
      return [...((dialect === 'iam' ? children.get('member')?.children : children) ?? [])]
        .sort(([a], [b]) => Number(a) - Number(b))
        .map(([, item]) => decode(shape.item.shape(), item, dialect));
    case 'structure':
      return Object.fromEntries(
        [...children].map(([name, child]) => {
          const member = shape.members.find((candidate) => formName(candidate, dialect) === name);
          if (!member) throw new AwsError('UnknownParameter', `The parameter ${child.path} is not recognized`);
          return [member.name, decode(member.shape(), child, dialect)];
        }),
      );
  }
}

export function decodeForm(shape: Shape, form: URLSearchParams, dialect: Dialect): object {
  return decode(shape, fieldTree(form), dialect) as object;
}

const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '\r': '&#xD;', '\n': '&#xA;' };

export function escapeXml(text: string): string {
  return text.replace(/[&<>\r\n]/g, (character) => ENTITIES[character] ?? character);
}

function element({ name, xmlName = name, shape }: Member, value: unknown): string {
  return value === undefined ? '' : `<${xmlName}>${encodeXml(shape(), value)}</${xmlName}>`;
}

/** The content of the element that holds `value`. */
export function encodeXml(shape: Shape, value: unknown): string {
  switch (shape.kind) {
    case 'list':
      return (value as unknown[]).map((item) => element(shape.item, item)).join('');
    case 'structure':
      return shape.members.map((member) => element(member, (value as Record<string, unknown>)[member.name])).join('');
    case 'timestamp':
      return new Date(value as Date).toISOString();
    default:
      return escapeXml(String(value));
  }
}
