// A second opinion on the shape of Joiner's requests, from an EC2 look-alike that others wrote.
import { CreateTagsCommand, DescribeImagesCommand, DescribeSubnetsCommand, EC2Client } from '@aws-sdk/client-ec2';
import { CreateRoleCommand, IAMClient } from '@aws-sdk/client-iam';
import { afterAll, beforeAll, expect, test } from '@jest/globals';
import { execa, type ResultPromise } from 'execa';
import getPort from 'get-port';
import { join } from 'node:path';
import type { Cloud } from '../../activities/aws/cloud.js';
import { conditionOf } from '../../core/api/conditions.js';
import { ensurePrograms } from '../../infra/sandbox/programs.js';
import { ON_DEMAND_M5, openCloud, pointAwsAt, prepared, resolved } from '../support/cloud.js';
import { claimAllowing, ec2NodeClass } from '../support/ec2-objects.js';
import { eventually } from '../support/eventually.js';

let moto: ResultPromise | undefined;
let cloud: Cloud | undefined;
let endpoint: string;

beforeAll(async () => {
  const bin = await ensurePrograms({ name: 'moto', packages: ['moto=5.1.22', 'python=3.12'] });
  const port = await getPort({ host: '127.0.0.1' });
  endpoint = `http://127.0.0.1:${port}`;
  pointAwsAt(endpoint);
  moto = execa(join(bin, 'moto_server'), ['-H', '127.0.0.1', '-p', String(port)], {
    stdio: 'ignore',
    reject: false,
    env: process.env,
  });
  await eventually(() => fetch(`${endpoint}/moto-api/`), { timeoutMs: 120_000 });
}, 900_000);

afterAll(async () => {
  cloud?.close();
  moto?.kill();
  await moto;
});

async function furnishAccount() {
  const ec2 = new EC2Client();
  const { Subnets = [] } = await ec2.send(new DescribeSubnetsCommand());
  const Resources = Subnets.filter(({ AvailabilityZone }) => AvailabilityZone === 'us-east-1a').map(
    ({ SubnetId }) => SubnetId!,
  );
  await ec2.send(new CreateTagsCommand({ Resources, Tags: [{ Key: 'karpenter.sh/discovery', Value: 'sandbox' }] }));
  await new IAMClient().send(
    new CreateRoleCommand({ RoleName: 'KarpenterNodeRole-sandbox', AssumeRolePolicyDocument: '{}' }),
  );
  const { Images = [] } = await ec2.send(new DescribeImagesCommand({ Owners: ['amazon'] }));
  return Images.find(({ Architecture }) => Architecture === 'x86_64')?.ImageId;
}

test('launch, describe, tag and terminate work against moto', async () => {
  const imageId = await furnishAccount();
  const open = (cloud = await openCloud({
    clusterEndpoint: 'https://127.0.0.1',
    isolatedVpc: true,
    disableDryRun: true,
  }));
  const nodeClass = await resolved(
    open,
    ec2NodeClass({
      amiFamily: 'Bottlerocket',
      amiSelectorTerms: [{ id: imageId }],
      securityGroupSelectorTerms: [{ name: 'default' }],
    }),
  );
  expect(conditionOf(nodeClass, 'Ready')).toMatchObject({ status: 'True', message: '' });

  const claim = claimAllowing(ON_DEMAND_M5);
  expect(await open.sendLaunch(await prepared(open, nodeClass, claim))).toMatchObject({ kind: 'launched' });
  const instances = await open.instancesOfClaim(claim.metadata.uid!);
  expect(instances).toMatchObject([{ instanceType: 'm5.large', imageId, capacityType: 'on-demand' }]);
  const { id } = instances[0]!;
  expect((await open.ownedInstances()).map((instance) => instance.id)).toEqual([id]);

  await open.tagInstance(id, { Name: 'node-1' });
  expect((await open.describeInstance(id))?.tags).toMatchObject({
    Name: 'node-1',
    'karpenter.sh/nodeclaim': claim.metadata.name,
  });

  const states = await Promise.all([id, 'i-00000000000000000'].map((each) => open.terminateInstance(each)));
  expect(states).toEqual([expect.stringMatching(/^(shutting-down|terminated)$/), 'notFound']);
  expect((await open.describeInstance(id))?.state).toBe('terminated');
  expect(await open.removeNodeClassResources(nodeClass)).toEqual({ kind: 'removed' });
});
