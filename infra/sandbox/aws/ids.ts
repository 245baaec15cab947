import { createHash, randomBytes } from 'node:crypto';

export const ACCOUNT_ID = '123456789012';

const ID_DIGITS = 17;

export function digest(text: string): string {
  return createHash('sha256').update(text).digest('hex');
}

export function newId(prefix: string): string {
  return `${prefix}-${randomBytes(ID_DIGITS).toString('hex').slice(0, ID_DIGITS)}`;
}

/** The same id in every sandbox, for what a fresh account holds. */
export function stableId(prefix: string, name: string): string {
  return `${prefix}-${digest(name).slice(0, ID_DIGITS)}`;
}

export function isWellFormedId(prefix: string, id: string): boolean {
  return new RegExp(`^${prefix}-([0-9a-f]{8}|[0-9a-f]{17})$`).test(id);
}
