// How an EC2NodeClass picks AWS resources. Terms are alternatives; the fields of one term must all match.
import { z } from 'zod';
import { ALIASED_FAMILIES } from './ami-family.js';
import { hasAny, listOf, needsExactlyOneOf, NOT_EMPTY, rules, type Rule } from './cel.js';
import { whole } from './fields.js';
import { stringMapSchema } from './metadata.js';

const MAX_TERMS = 30;
const ALIASES = ALIASED_FAMILIES.map((family) => family.toLowerCase());

const tags = stringMapSchema
  .meta({
    description: 'Tags that must all be present. The value * matches any.',
    maxProperties: 20,
    ...rules({
      rule: "!self.exists(key, key == '' || self[key] == '')",
      message: "a tag's key and value must not be empty",
    }),
  })
  .optional();

const eachNeedsAnyOf = (...fields: string[]): Rule => ({
  rule: `self.all(term, ${hasAny('term', fields)})`,
  message: `each term needs at least one of ${fields.join(', ')}`,
});

/** Karpenter asks this of every AMI term, but of only one term in the other lists, and stored classes rely on that. */
const standsAlone = (terms: 'all' | 'exists', field: string, others: string[]): Rule => ({
  rule: `self.${terms}(term, !has(term.${field}) || !${hasAny('term', others)})`,
  message: `${field} cannot share a term with ${others.join(', ')}`,
});

export const subnetSelectorTerms = z
  .array(
    z.object({
      id: z
        .string()
        .regex(/subnet-[0-9a-z]+/)
        .optional(),
      tags,
    }),
  )
  .max(MAX_TERMS)
  .meta(rules(NOT_EMPTY, eachNeedsAnyOf('id', 'tags'), standsAlone('exists', 'id', ['tags'])));

export const securityGroupSelectorTerms = z
  .array(
    z.object({
      id: z
        .string()
        .regex(/sg-[0-9a-z]+/)
        .optional(),
      name: z.string().optional(),
      tags,
    }),
  )
  .max(MAX_TERMS)
  .meta(
    rules(
      NOT_EMPTY,
      eachNeedsAnyOf('id', 'name', 'tags'),
      standsAlone('exists', 'id', ['name', 'tags']),
      standsAlone('exists', 'name', ['id', 'tags']),
    ),
  );

const alias = z
  .string()
  .max(30)
  .meta({
    description: 'An EKS-optimized AMI, as FAMILY@VERSION or FAMILY@latest.',
    ...rules(
      { rule: "self.matches('^[[:alnum:]]+@.+$')", message: 'an alias has the form FAMILY@VERSION' },
      { rule: `self.split('@')[0] in ${listOf(ALIASES)}`, message: `the family must be one of ${ALIASES.join(', ')}` },
      {
        rule: "!self.startsWith('windows') || self.split('@')[1] == 'latest'",
        message: 'the only version of a Windows alias is latest',
      },
    ),
  });

export const amiSelectorTerms = z
  .array(
    z.object({
      alias: alias.optional(),
      id: z
        .string()
        .regex(/ami-[0-9a-z]+/)
        .optional(),
      name: z.string().optional().describe("The AMI's name, in which * is a wildcard."),
      owner: z.string().optional().describe('An account id, self, amazon or aws-marketplace.'),
      ssmParameter: z.string().optional().describe('An SSM parameter that holds an AMI id.'),
      tags,
    }),
  )
  .max(MAX_TERMS)
  .meta({
    minItems: 1,
    ...rules(
      eachNeedsAnyOf('alias', 'id', 'name', 'ssmParameter', 'tags'),
      standsAlone('all', 'id', ['alias', 'name', 'owner', 'tags']),
      standsAlone('all', 'alias', ['id', 'name', 'owner', 'tags']),
      { rule: 'size(self) == 1 || self.all(term, !has(term.alias))', message: 'an alias must be the only term' },
    ),
  });

export const reservationFields = {
  id: z.string().regex(whole('cr-[0-9a-z]+')),
  ownerID: z.string().regex(whole('[0-9]{12}')),
  instanceMatchCriteria: z.enum(['open', 'targeted']),
};

export const capacityReservationSelectorTerms = z
  .array(z.object({ ...reservationFields, tags }).partial())
  .max(MAX_TERMS)
  .meta(
    rules(
      eachNeedsAnyOf('id', 'instanceMatchCriteria', 'tags'),
      standsAlone('exists', 'id', ['instanceMatchCriteria', 'ownerID', 'tags']),
    ),
  );

export const placementGroupSelector = z
  .object({ id: z.string().regex(whole('pg-[0-9a-z]+')).optional(), name: z.string().min(1).optional() })
  .meta(rules(needsExactlyOneOf('id', 'name')));
