import type { DescribeClusterRequest, DescribeClusterResponse } from '@aws-sdk/client-eks';
import { AwsError } from './aws-error.js';
import type { Actions } from './cloud.js';
import { VPC_ID } from './ec2/network.js';
import { ACCOUNT_ID } from './ids.js';

const SERVICE_CIDR = '10.96.0.0/16';

export const eksActions = {
  DescribeCluster({ settings, region }, { name }: DescribeClusterRequest): DescribeClusterResponse {
    const { clusterName, clusterCa } = settings;
    if (name !== clusterName)
      throw new AwsError('ResourceNotFoundException', `No cluster found for name: ${name}.`, 404);
    return {
      cluster: {
        name,
        arn: `arn:aws:eks:${region}:${ACCOUNT_ID}:cluster/${name}`,
        status: 'ACTIVE',
        version: settings.kubernetesVersion,
        endpoint: settings.clusterEndpoint,
        certificateAuthority: {
          data: clusterCa.includes('-----') ? Buffer.from(clusterCa).toString('base64') : clusterCa,
        },
        kubernetesNetworkConfig: { ipFamily: 'ipv4', serviceIpv4Cidr: SERVICE_CIDR },
        resourcesVpcConfig: { vpcId: VPC_ID },
      },
    };
  },
} satisfies Actions;
