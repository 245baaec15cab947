/** The families that have an alias, which is the family's name in lower case. */
export const ALIASED_FAMILIES = ['AL2', 'AL2023', 'Bottlerocket', 'Windows2019', 'Windows2022', 'Windows2025'] as const;
export const AMI_FAMILIES = [...ALIASED_FAMILIES, 'Custom'] as const;
export type AmiFamily = (typeof AMI_FAMILIES)[number];

/** The family of an alias such as `al2023@latest`. */
export function familyOfAlias(alias: string): AmiFamily | undefined {
  return ALIASED_FAMILIES.find((family) => family.toLowerCase() === alias.split('@')[0]);
}
