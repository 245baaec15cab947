import type { GetParameterRequest, GetParametersRequest } from '@aws-sdk/client-ssm';
import type { Account } from './account.js';
import { AwsError } from './aws-error.js';
import type { Actions, Cloud } from './cloud.js';
import { ACCOUNT_ID } from './ids.js';

const MOST_NAMES = 10;

export function putParameter({ parameters }: Account, name: string, value: string): void {
  parameters.set(name, { value, version: (parameters.get(name)?.version ?? 0) + 1, modifiedMs: Date.now() });
}

function describe({ account, region }: Cloud, nameOrArn: string): object | undefined {
  const name = nameOrArn.replace(/^arn:aws:ssm:[^:]*:\d*:parameter/, '');
  const parameter = account.parameters.get(name);
  const owner = name.startsWith('/aws/') ? '' : ACCOUNT_ID;
  return (
    parameter && {
      Name: name,
      Type: 'String',
      DataType: 'text',
      Value: parameter.value,
      Version: parameter.version,
      LastModifiedDate: parameter.modifiedMs / 1000,
      ARN: `arn:aws:ssm:${region}:${owner}:parameter/${name.replace(/^\//, '')}`,
    }
  );
}

export const ssmActions = {
  GetParameter(cloud, { Name }: GetParameterRequest): object {
    if (!Name) throw new AwsError('ValidationException', 'Name must not be empty.');
    const parameter = describe(cloud, Name);
    if (!parameter) throw new AwsError('ParameterNotFound', `Parameter ${Name} not found.`);
    return { Parameter: parameter };
  },

  GetParameters(cloud, { Names = [] }: GetParametersRequest): object {
    if (Names.length === 0 || Names.length > MOST_NAMES) {
      throw new AwsError('ValidationException', `Names must have 1 to ${MOST_NAMES} members.`);
    }
    return {
      Parameters: Names.flatMap((name) => describe(cloud, name) ?? []),
      InvalidParameters: Names.filter((name) => !describe(cloud, name)),
    };
  },
} satisfies Actions;
