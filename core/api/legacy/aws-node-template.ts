// karpenter.k8s.aws/v1alpha1 AWSNodeTemplate → v1beta1 EC2NodeClass.
import { z } from 'zod';
import { stringMapSchema } from '../metadata.js';
import { oldClassSpecSchema, type OldClassSpec } from './old-nodeclass.js';
import type { Report } from './reading.js';

const ID_KEYS = ['aws-ids', 'aws::ids'];
const DEFAULT_AMI_OWNERS = ['self', 'amazon'];
const PROFILE_PLACEHOLDER = 'REPLACE-WITH-YOUR-INSTANCE-PROFILE';

export const nodeTemplateSpecSchema = oldClassSpecSchema
  .pick({
    instanceProfile: true,
    userData: true,
    tags: true,
    context: true,
    detailedMonitoring: true,
    metadataOptions: true,
    blockDeviceMappings: true,
  })
  .extend({
    amiFamily: oldClassSpecSchema.shape.amiFamily.default('AL2'),
    amiSelector: stringMapSchema.default({}),
    subnetSelector: stringMapSchema.default({}),
    securityGroupSelector: stringMapSchema.default({}),
    launchTemplate: z.string().optional(),
    // A Provisioner's inline provider may state its type.
    apiVersion: z.string().optional(),
    kind: z.string().optional(),
  });
export type NodeTemplateSpec = z.infer<typeof nodeTemplateSpecSchema>;

type Selector = Record<string, string>;
type Term = OldClassSpec['amiSelectorTerms'][number];

export function classSpecOf(template: NodeTemplateSpec, report: Report): OldClassSpec {
  const { amiSelector, subnetSelector, securityGroupSelector, launchTemplate, apiVersion, kind, ...spec } = template;
  if (launchTemplate) {
    report.refuse(`v1 cannot use the launch template ${launchTemplate}; write its AMI, user data and disks as fields`);
  }
  if (!spec.instanceProfile) {
    report.warn(
      `it relied on the setting aws.defaultInstanceProfile; put that value in place of ${PROFILE_PLACEHOLDER}`,
    );
  }
  const requiredTerms = (field: string, selector: Selector): Term[] =>
    isEmpty(selector) ? report.refuse(`${field} is missing`) : (idTerms(field, selector, report) ?? tagTerms(selector));
  const selectors = Object.entries({ amiSelector, subnetSelector, securityGroupSelector });
  for (const [field, selector] of selectors) {
    const blank = Object.keys(selector).find((key) => choicesIn(selector[key]).length === 0);
    if (blank !== undefined) report.refuse(`${field}: ${blank} has no value; a tag with any value is written as "*"`);
  }
  return {
    ...spec,
    instanceProfile: spec.instanceProfile || PROFILE_PLACEHOLDER,
    subnetSelectorTerms: requiredTerms('subnetSelector', subnetSelector),
    securityGroupSelectorTerms: requiredTerms('securityGroupSelector', securityGroupSelector),
    amiSelectorTerms: isEmpty(amiSelector) ? [] : amiTerms(amiSelector, report),
  };
}

const isEmpty = (selector: Selector): boolean => Object.keys(selector).length === 0;

const choicesIn = (value = ''): string[] =>
  value
    .split(',')
    .map((choice) => choice.trim())
    .filter(Boolean);

function idTerms(field: string, selector: Selector, report: Report): Term[] | undefined {
  const ids = ID_KEYS.flatMap((key) => choicesIn(selector[key]));
  if (ids.length === 0) return undefined;
  const others = Object.keys(selector).filter((key) => !ID_KEYS.includes(key));
  if (others.length > 0) report.warn(`${field}: dropped ${others.join(', ')}, as in v1 an id stands alone`);
  return ids.map((id) => ({ id }));
}

/** A selector's value lists alternatives and a term's does not, so each combination becomes a term. */
function tagTerms(selector: Selector): Term[] {
  const combinations = Object.entries(selector).reduce<Selector[]>(
    (partial, [key, value]) =>
      partial.flatMap((tags) => choicesIn(value).map((choice) => ({ ...tags, [key]: choice }))),
    [{}],
  );
  return combinations.map((tags) => (isEmpty(tags) ? {} : { tags }));
}

function amiTerms(selector: Selector, report: Report): Term[] {
  report.warn("v1 does not read requirements from an AMI's tags; AMIs that differ in them need a class each");
  const { 'aws::name': names, 'aws::owners': owners, ...tags } = selector;
  if (!names && isEmpty(tags)) report.refuse('amiSelector needs an id, a name or a tag beside aws::owners');
  // Without an owner, a v1 term of tags alone matches the images of every account that shares them.
  const ownerChoices = owners ? choicesIn(owners) : names ? [undefined] : DEFAULT_AMI_OWNERS;
  const nameChoices = names ? choicesIn(names) : [undefined];
  return (
    idTerms('amiSelector', selector, report) ??
    tagTerms(tags).flatMap((term) =>
      nameChoices.flatMap((name) => ownerChoices.map((owner) => ({ ...term, name, owner }))),
    )
  );
}
