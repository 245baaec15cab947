import type * as Ec2 from '@aws-sdk/client-ec2';
import type { Account, LaunchTemplate } from '../account.js';
import {
  AwsError,
  checkOneOf,
  checkRange,
  invalidCombination,
  invalidValue,
  required,
  stopIfDryRun,
} from '../aws-error.js';
import type { Actions } from '../cloud.js';
import { digest, newId } from '../ids.js';
import { specifiedTags, tagList } from '../tags.js';
import { list, notFound, pick, type Listing } from './listing.js';

const MOST_TEMPLATES = 5000;
const MOST_USER_DATA_BYTES = 16_384;
const SWITCH = ['enabled', 'disabled'];

/** What a launch template or RunInstances may tag. */
export const LAUNCH_RESOURCE_TYPES = ['instance', 'volume', 'network-interface', 'spot-instances-request'];

const templates: Listing<LaunchTemplate> = {
  keyOf: ({ id }) => id,
  tagsOf: ({ tags }) => tags,
  fields: { 'launch-template-name': ({ name }) => name },
  pageSizes: [1, 200],
  notFound: notFound('InvalidLaunchTemplateId.NotFound', 'launch template ID'),
};

const templatesByName = {
  keyOf: ({ name }: LaunchTemplate) => name,
  notFound: notFound('InvalidLaunchTemplateName.NotFoundException', 'launch template'),
};

export function findTemplate(
  { launchTemplates }: Account,
  { LaunchTemplateId: id, LaunchTemplateName: name, Version = '$Default' }: Ec2.LaunchTemplateSpecification,
): LaunchTemplate {
  if (id && name) throw invalidCombination('Specify either the launch template ID or its name, not both.');
  const key = required(id ?? name, 'LaunchTemplateId or LaunchTemplateName');
  const by = id ? templates : templatesByName;
  const template = [...launchTemplates.values()].find((candidate) => by.keyOf(candidate) === key);
  if (!template) throw by.notFound([key]);
  if (!['$Latest', '$Default', '1'].includes(Version)) {
    throw new AwsError('InvalidLaunchTemplateId.VersionNotFound', `Launch template version ${Version} does not exist.`);
  }
  return template;
}

export function checkClientToken(token: string | undefined, longest: number): void {
  if (token === undefined || (token.length <= longest && /^[ -~]+$/.test(token))) return;
  throw invalidValue('ClientToken', token, `It must be 1 to ${longest} ASCII characters.`);
}

export function tokenMismatch(): AwsError {
  return new AwsError('IdempotentParameterMismatch', 'The client token was already used with different parameters.');
}

export function decodeUserData({ UserData = '' }: Ec2.RequestLaunchTemplateData): string {
  return Buffer.from(UserData, 'base64').toString();
}

/** EC2 checks only a template's form. Whether its parts exist and fit together shows at launch. */
export function checkTemplateData(data: Ec2.RequestLaunchTemplateData): void {
  const { UserData = '', MetadataOptions: metadata = {} } = data;
  const userData = Buffer.from(UserData, 'base64');
  if (userData.toString('base64') !== UserData) {
    throw new AwsError('InvalidUserData.Malformed', 'Invalid BASE64 encoding of user data.');
  }
  if (userData.length > MOST_USER_DATA_BYTES) {
    throw new AwsError('InvalidUserData.Malformed', `User data is limited to ${MOST_USER_DATA_BYTES} bytes.`);
  }
  checkOneOf('HttpTokens', metadata.HttpTokens, ['optional', 'required']);
  checkOneOf('HttpEndpoint', metadata.HttpEndpoint, SWITCH);
  checkOneOf('HttpProtocolIpv6', metadata.HttpProtocolIpv6, SWITCH);
  checkOneOf('InstanceMetadataTags', metadata.InstanceMetadataTags, SWITCH);
  checkRange('HttpPutResponseHopLimit', metadata.HttpPutResponseHopLimit, 1, 64);
  checkOneOf('Tenancy', data.Placement?.Tenancy, ['default', 'dedicated', 'host']);
  for (const { Ebs = {} } of data.BlockDeviceMappings ?? []) {
    checkOneOf('VolumeType', Ebs.VolumeType, ['standard', 'io1', 'io2', 'gp2', 'gp3', 'sc1', 'st1']);
    checkRange('VolumeSize', Ebs.VolumeSize, 1, 65_536);
  }
  for (const { InterfaceType } of data.NetworkInterfaces ?? []) {
    checkOneOf('InterfaceType', InterfaceType, ['interface', 'efa', 'efa-only']);
  }
  specifiedTags(data.TagSpecifications, LAUNCH_RESOURCE_TYPES);
}

function describe({ id, name, createdMs, tags }: LaunchTemplate): Ec2.LaunchTemplate {
  return {
    LaunchTemplateId: id,
    LaunchTemplateName: name,
    CreateTime: new Date(createdMs),
    DefaultVersionNumber: 1,
    LatestVersionNumber: 1,
    Tags: tagList(tags),
  };
}

export const launchTemplateActions = {
  CreateLaunchTemplate({ account }, request: Ec2.CreateLaunchTemplateRequest): Ec2.CreateLaunchTemplateResult {
    const name = required(request.LaunchTemplateName, 'LaunchTemplateName');
    if (!/^[\w()./-]{3,128}$/.test(name)) {
      throw new AwsError(
        'InvalidLaunchTemplateName.MalformedException',
        'A launch template name has 3 to 128 letters, digits and ( ) . - / _ characters.',
      );
    }
    const data = required(request.LaunchTemplateData, 'LaunchTemplateData');
    checkTemplateData(data);
    checkClientToken(request.ClientToken, 128);
    const tags = specifiedTags(request.TagSpecifications, ['launch-template']);
    stopIfDryRun(request);

    const existing = [...account.launchTemplates.values()];
    const requestDigest = digest(JSON.stringify(request));
    const earlier = existing.find(({ clientToken }) => clientToken && clientToken === request.ClientToken);
    if (earlier && earlier.requestDigest !== requestDigest) throw tokenMismatch();
    if (earlier) return { LaunchTemplate: describe(earlier) };
    if (existing.some((other) => other.name === name)) {
      throw new AwsError('InvalidLaunchTemplateName.AlreadyExistsException', 'Launch template name already in use.');
    }
    if (existing.length >= MOST_TEMPLATES) {
      throw new AwsError('LaunchTemplateLimitExceeded', `A region holds at most ${MOST_TEMPLATES} launch templates.`);
    }
    const template = {
      id: newId('lt'),
      name,
      data,
      tags,
      createdMs: Date.now(),
      clientToken: request.ClientToken,
      requestDigest,
    };
    account.launchTemplates.set(template.id, template);
    return { LaunchTemplate: describe(template) };
  },

  DescribeLaunchTemplates({ account }, request: Ec2.DescribeLaunchTemplatesRequest): Ec2.DescribeLaunchTemplatesResult {
    const all = [...account.launchTemplates.values()];
    const named = request.LaunchTemplateNames ? pick(all, request.LaunchTemplateNames, templatesByName) : all;
    const { page, NextToken } = list(templates, named, request, request.LaunchTemplateIds);
    return { LaunchTemplates: page.map(describe), NextToken };
  },

  DeleteLaunchTemplate({ account }, request: Ec2.DeleteLaunchTemplateRequest): Ec2.DeleteLaunchTemplateResult {
    const template = findTemplate(account, request);
    stopIfDryRun(request);
    account.launchTemplates.delete(template.id);
    return { LaunchTemplate: describe(template) };
  },
} satisfies Actions;
